"""Build the Neo4j URI of an Airflow connection. If any of its fields requests TLS, TLS is used.

A malformed field may contain a password, so no error message quotes a field's value.
"""

import re
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from airflow.sdk import Connection as AirflowConnection
from pydantic import TypeAdapter, ValidationError

from tdne_ops.credentials import contains_credentials
from tdne_ops.errors import InputError

DEFAULT_PORT = 7687
SCHEMES = ("bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc")
TLS_FLAGS = {"encrypted", "certs_trusted_ca", "ssl", "tls"}
FLAGS = TLS_FLAGS | {"certs_self_signed", "neo4j_scheme"}
HOST_PATTERN = re.compile(r"[\w.:%-]+")
TLS_KEY_PATTERN = re.compile(r"tls|ssl|encrypt|secure|cert|trust", re.IGNORECASE)
TLS_SCHEME_PATTERN = re.compile(r"(bolt|neo4j)[+ ]s", re.IGNORECASE)  # a query decodes + as space

type Option = tuple[str, object]  # an entry of the extra, or a query parameter of the host


def build_uri(connection: AirflowConnection) -> str:
    """Return the URI for the Neo4j driver.

    Parameters
    ----------
    connection : airflow.sdk.Connection
        Its host is a host name or a complete URI.

    Raises
    ------
    InputError
        If the host, type or extra is invalid, or if an unsupported option may request TLS.
    """
    host_schemes, address = _split_host(connection)
    query_parameters = parse_qsl(address.query)
    options = [*_parse_extra(connection), *query_parameters]
    flags = _parse_flags(connection.conn_id, options)
    scheme = _select_scheme(connection, host_schemes, flags)
    if "+" not in scheme:
        _check_no_tls_option(connection.conn_id, options)
    port_suffix = "" if address.port else f":{connection.port or DEFAULT_PORT}"
    routing_context = urlencode(
        [(key, value) for key, value in query_parameters if _normalize_key(key) not in FLAGS]
    )
    return SplitResult(scheme, address.netloc + port_suffix, "", routing_context, "").geturl()


def _split_host(connection: AirflowConnection) -> tuple[list[str], SplitResult]:
    """Return the schemes that precede the host name, which may be several, and the remainder."""
    conn_id = connection.conn_id
    host = (connection.host or "").strip()
    if not host:
        raise InputError(f"The connection {conn_id!r} has no host. Set it to the server's address.")
    if "@" in host + (connection.schema or "") or contains_credentials(f"bolt://{host}"):
        raise InputError(
            f"The host or schema of the connection {conn_id!r} contains a login or a token. Use "
            "the login and password fields, or percent-encode them in a URI."
        )
    *schemes, remainder = host.split("://")
    if remainder.count(":") > 1 and not remainder.startswith("["):
        remainder = f"[{remainder}]"  # Airflow strips the brackets of an IPv6 address
    try:
        address = urlsplit(f"//{remainder}")
        if address.port != 0 and HOST_PATTERN.fullmatch(address.hostname or ""):
            return [scheme.lower() for scheme in schemes], address
    except ValueError:
        pass
    raise InputError(
        f"The connection {conn_id!r} has an invalid host or port. Set its host to a host name, "
        "or to a URI like neo4j+s://host:7687."
    )


def _select_scheme(connection: AirflowConnection, host_schemes: list[str], flags: set[str]) -> str:
    # A URI's scheme arrives as conn_type, in which Airflow replaces - with _.
    conn_type = re.sub(r"[-_ ]", "+", (connection.conn_type or "generic").strip().lower())
    schemes = host_schemes if conn_type == "generic" else [conn_type, *host_schemes]
    if not set(schemes) <= set(SCHEMES):
        raise InputError(
            f"The type or the host of the connection {connection.conn_id!r} has an unknown "
            f"scheme. Use one of {', '.join(SCHEMES)}."
        )
    if host_schemes:
        protocol = host_schemes[-1].partition("+")[0]
    else:  # the type `neo4j` with no suffix names the provider, whose default protocol is bolt
        protocol = "neo4j" if "neo4j_scheme" in flags or "neo4j+" in conn_type else "bolt"
    tls_suffixes = {scheme.partition("+")[2] for scheme in schemes}
    if "s" in tls_suffixes:
        return f"{protocol}+s"
    if "ssc" in tls_suffixes or "certs_self_signed" in flags:
        return f"{protocol}+ssc"
    return f"{protocol}+s" if flags & TLS_FLAGS else protocol


def _parse_extra(connection: AirflowConnection) -> list[Option]:
    """Avoid `extra_dejson`, which returns {} for invalid JSON and would drop a request for TLS."""
    try:
        extra = TypeAdapter(dict[str, object] | None).validate_json(connection.extra or "{}")
    except ValidationError:
        raise InputError(
            f"The extra of the connection {connection.conn_id!r} is not a JSON object. Write it "
            'like {"encrypted": true}.'
        ) from None
    return list((extra or {}).items())


def _normalize_key(key: str) -> str:
    return key.lower().removeprefix("extra__neo4j__")  # the prefix of Airflow 2's form fields


def _parse_flags(conn_id: str, options: list[Option]) -> set[str]:
    """Return the members of FLAGS that are true."""
    flags = set()
    for key, value in options:
        flag = _normalize_key(key)
        try:
            if flag in FLAGS and TypeAdapter(bool).validate_python(value or False):
                flags.add(flag)
        except ValidationError:
            raise InputError(f"Set {key} in the connection {conn_id!r} to true or false.") from None
    return flags


def _check_no_tls_option(conn_id: str, options: list[Option]) -> None:
    """Reject plain text if an unsupported option, such as `sslmode`, may request TLS."""
    for key, value in options:
        if not value or _normalize_key(key) in FLAGS or str(value).lower() == "false":
            continue
        if TLS_KEY_PATTERN.search(key) or TLS_SCHEME_PATTERN.match(str(value)):
            raise InputError(
                f"The extra {key!r} of the connection {conn_id!r} is not supported. For TLS, set "
                "encrypted or certs_self_signed to true. For plain text, remove it."
            )
