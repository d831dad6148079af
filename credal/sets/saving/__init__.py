"""The file format of `save` and `credal.load`, which docs/results.md specifies.

A released version of the format never changes. A new kind of part or a new field needs a new
`VERSION`, and the readers must go on opening the files in tests/cases/saved.
"""
