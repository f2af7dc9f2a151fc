"""API keys, access tokens and private keys."""

from collections.abc import Iterator

import regex
from detect_secrets.plugins import (
    aws,
    azure_storage_key,
    discord,
    github_token,
    gitlab_token,
    jwt,
    mailchimp,
    pypi_token,
    sendgrid,
    slack,
    square_oauth,
    stripe,
    telegram_token,
    twilio,
)

from cgm_core.privacy.spans import Span

# Only their patterns are used: a detector's `verify` would send the key to its vendor.
_DETECTORS = (
    aws.AWSKeyDetector,
    azure_storage_key.AzureStorageKeyDetector,
    discord.DiscordBotTokenDetector,
    github_token.GitHubTokenDetector,
    gitlab_token.GitLabTokenDetector,
    jwt.JwtTokenDetector,
    mailchimp.MailchimpDetector,
    pypi_token.PypiTokenDetector,
    sendgrid.SendGridDetector,
    slack.SlackDetector,
    square_oauth.SquareOAuthDetector,
    stripe.StripeDetector,
    telegram_token.TelegramBotTokenDetector,
    twilio.TwilioKeyDetector,
)
_VENDORS_KEYS = [pattern for detector in _DETECTORS for pattern in detector().denylist]
# Some of those patterns take quadratic time, so each sees one long word of bounded size.
_LONG_WORD = regex.compile(r"\S{20,4096}")
_REST_OF_A_KEY = regex.compile(r"(?:[\w+/=-]|\.(?=[\w-]))*+")

# A key has letters and digits, which the name of a variable that holds one seldom has.
_MIXED = r"(?=[\w+/.-]{0,80}\d)(?=[\w+/.-]{0,80}[A-Za-z])"
_OTHER_KEYS = regex.compile(
    r"(?P<key>-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:[^-]++|-(?!----))*+(?:-----END [A-Z\d ]{0,40}-----)?)"
    rf"|(?<![\w-])(?P<key>(?:sk-|[sr]k_(?:live|test)_|gsk_|xai-|npm_|whsec_){_MIXED}[\w-]{{16,}}+"
    r"|hf_[A-Za-z\d]{30,}+|(?:AIza|github_pat_|ya29\.)[\w-]{30,}+)"
    r"|(?i:(?:(?<![a-z])|(?<=api|access|auth|client|secret))(?:key|token|secret)(?![\w-])"
    r"|\bbearer\b|\bauthorization: basic\b)"
    r"\\?[\"'`]?(?: (?:is|was))?\s{0,3}[:=]?\s{0,3}\\?[\"'`]?"
    rf"(?P<key>{_MIXED}[\w+/-]{{12}}(?:[\w+/=-]|\.(?=[\w-]))*+)(?!\()"
    r"|://[^\s:/@]{0,100}+:(?P<key>[^\s/@]{1,200}+)@"
)
_KEY_CUE = regex.compile(r"[\w+/-]{12}|://|-----")


def find_keys(text: str) -> Iterator[Span]:
    if not _KEY_CUE.search(text):
        return
    yield from (match.span("key") for match in _OTHER_KEYS.finditer(text))
    for word in _LONG_WORD.finditer(text):
        for pattern in _VENDORS_KEYS:
            end = word.start()
            while match := pattern.search(text, end, word.end()):
                # Several patterns match only as much of a key as is needed to know it.
                rest = _REST_OF_A_KEY.match(text, match.end())
                end = rest.end() if rest else match.end()
                yield match.start(), end
