"""The API's messages, as they read on a page."""

import re

from markupsafe import Markup, escape

from spanfit.tables.formats.grid import USE_BINARY

# A quoted name or value is a user's, so it is matched first and left as it is.
_PARTS = re.compile(
    r"""(?<!\w)(?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    | (?<=\.)\ (?P<route>(?:See\ )?(?:GET|PUT|POST|PATCH|DELETE)\ .*?\.)(?=\ |$)
    | (?P<verb>\b[Pp]ass\ )?\?(?P<option>\w+)=(?P<valued>(?<=decimal=)(?=[.,])|(?![.,:]?(?:\ |$)))?
    | (?<!\w)`(?P<code>[^`]+)`
    | (?:^|(?<=\.\ ))(?P<field>[a-z_]+(?:\.\w+)*)(?=:\ )
    | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)
_MENTION = Markup('<code data-field="{0}">{1}</code>')


def prose(message: str, is_refusal: bool = False) -> Markup:
    """Less the advice that is for a terminal. answers.js links each option to its field."""
    parts = _PARTS.finditer(message.replace(f" {USE_BINARY}", ""))
    return Markup("").join(_marked(part, is_refusal) for part in parts)


def _marked(part: re.Match[str], is_refusal: bool) -> Markup:
    if part["route"]:
        return Markup("")
    if option := part["option"]:
        verb = {"Pass ": "Set ", "pass ": "set ", None: ""}[part["verb"]]
        return verb + _MENTION.format(option, option) + ("" if part["valued"] is None else " = ")
    if name := part["code"] or (is_refusal and part["field"]):  # a refusal begins with its field
        field = name.partition(".")[0]
        return _MENTION.format(field if field.isidentifier() else "", name)
    return escape(part[0])
