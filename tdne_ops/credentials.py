"""Detect credentials in a URI, and redact them from a message."""

import re
from urllib.parse import unquote

# A regular expression, because a password may contain an unescaped / ? or #, at which `urlsplit`
# ends the host. In host:8080/@name, the digits are a port. An HTTP user name without a password
# is a token.
_USER_INFO = r":/+[^/:\[]*:(?!\d{2,5}/).*@|https?:/+[^/]*@"

# A parameter's name and its `=`. Short words count only at the end of the name, because they are
# also parts of harmless names.
_SECRET_PARAMETER = (
    r"(?:^|(?<=[?&;#\s'\"]))"
    r"[\w.-]*(?:passw|pwd|secret|token|credential|signature|(?<![a-z])(?:pass|sig|auth)(?==)"
    r"|key(?==))[\w.-]*="
)

# From the colon of `user:password@` to its `@`. It does not match `scheme://user@`.
_PASSWORD = r":(?!/+[^\s:]*@)\S+@"


def contains_credentials(text: str) -> bool:
    """Return whether `text` contains a URI with a password, or with a secret in its query.

    >>> contains_credentials("s3://id:a/b@bucket"), contains_credentials("s3://conn_id@bucket")
    (True, False)
    """
    pattern = rf"{_USER_INFO}|:/.*{_SECRET_PARAMETER}"
    return bool(re.search(pattern, unquote(text), re.IGNORECASE | re.DOTALL))


def redact_credentials(message: str) -> str:
    """Replace possible passwords and secret parameters by `***`, with or without a URI scheme.

    >>> redact_credentials("neo4j:hunter2@host s3://conn_id@bucket?token=abc")
    'neo4j:***@host s3://conn_id@bucket?token=***'
    """
    message = re.sub(_PASSWORD, ":***@", message)
    return re.sub(rf"({_SECRET_PARAMETER})\S+", r"\1***", message, flags=re.IGNORECASE)
