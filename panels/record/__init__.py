"""The record: the audit log, the costs, and every task's story."""
