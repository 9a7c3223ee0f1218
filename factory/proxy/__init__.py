"""The only way to a model provider: it holds the keys, removes secrets and meters what is used."""
