"""How a report appears in a notebook."""

import html


def framed(page: str) -> str:
    """The sandbox keeps the page's styles and the notebook's apart, and lets nothing run."""
    return (
        f'<iframe sandbox="" title="gpuea report" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 48em; border: 0; resize: vertical"></iframe>'
    )
