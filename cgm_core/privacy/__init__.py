"""Secrets, which are never copied into another turn, and personal data, which can be redacted."""

from cgm_core.privacy.secrets import find_secrets, secrets_in

__all__ = ["find_secrets", "secrets_in"]
