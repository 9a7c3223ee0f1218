"""Providers that need no block in the config. Names, addresses and models follow the catalogue that pi ships."""

from msgspec import Struct

from factory.model.agent import Api


class WellKnown(Struct, frozen=True):
    base_url: str
    key_variable: str
    models: tuple[str, ...]  # suggestions; the first is the default
    api: Api = "openai-completions"
    families: tuple[str, ...] = ()  # how the names of its own models begin


WELL_KNOWN = {
    "anthropic": WellKnown(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5"),
        "anthropic-messages",
        ("claude-",),
    ),
    "openai": WellKnown(
        "https://api.openai.com/v1", "OPENAI_API_KEY", ("gpt-6.2-sol", "gpt-6-luna"), "openai-responses", ("gpt-",)
    ),
    "google": WellKnown(
        "https://generativelanguage.googleapis.com/v1beta",
        "GEMINI_API_KEY",
        ("gemini-4-argon", "gemini-flash-latest"),
        "google-generative-ai",
        ("gemini-",),
    ),
    "openrouter": WellKnown(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        ("moonshotai/kimi-k2.7-code", "deepseek/deepseek-v4.1-flash"),
    ),
    "deepseek": WellKnown(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", ("deepseek-v4-pro", "deepseek-flash"), families=("deepseek-",)
    ),
    "groq": WellKnown("https://api.groq.com/openai/v1", "GROQ_API_KEY", ("openai/gpt-oss-120b",)),
    "mistral": WellKnown(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        ("mistral-medium-latest", "codestral-latest"),
        families=("mistral-", "codestral-"),
    ),
    "xai": WellKnown("https://api.x.ai/v1", "XAI_API_KEY", ("grok-4.7",), "openai-responses", ("grok-",)),
    "cerebras": WellKnown("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", ("gpt-oss-120b",)),
    "together": WellKnown("https://api.together.ai/v1", "TOGETHER_API_KEY", ("moonshotai/Kimi-K3",)),
    "fireworks": WellKnown(
        "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY", ("accounts/fireworks/models/kimi-k3",)
    ),
    "moonshotai": WellKnown("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", ("kimi-k2.7-code",), families=("kimi-",)),
    "zai": WellKnown("https://api.z.ai/api/coding/paas/v4", "ZAI_API_KEY", ("glm-5.3",), families=("glm-",)),
    "minimax": WellKnown(
        "https://api.minimax.io/anthropic", "MINIMAX_API_KEY", ("MiniMax-M3",), "anthropic-messages", ("MiniMax-",)
    ),
}
