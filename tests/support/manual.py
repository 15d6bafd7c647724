"""The code blocks of README.md and docs/."""

import re

from tests.support.tools import ROOT

PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]


def read_code_blocks(language, *pages):
    """Return the content of each fenced block of `language` in `pages`."""
    text = "".join((ROOT / page).read_text() for page in pages)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
