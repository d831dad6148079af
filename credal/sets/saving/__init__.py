"""Sets in files: the JSON of `save` and `credal.load`, and the text of cddlib and lrs.

docs/results.md specifies the JSON. A released version of it never changes. A new kind of part or a
new field needs a new `VERSION`, and the readers must go on opening the files in tests/cases/saved.
"""

from credal_solvers.runtime.lazy import modules_of

__getattr__ = modules_of(__name__)
