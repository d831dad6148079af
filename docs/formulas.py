"""A Markdown extension that typesets `$...$` as MathML, which browsers show without a script."""

import html
import re

from latex2mathml.converter import convert
from markdown import Extension
from markdown.postprocessors import Postprocessor

# What the extension `arithmatex` leaves of a formula.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def typeset(found):
    return convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")


class Typesetter(Postprocessor):
    def run(self, text):
        return FORMULA.sub(typeset, text)


class Formulas(Extension):
    def extendMarkdown(self, md):
        md.postprocessors.register(Typesetter(), "formulas", 0)
