site_name: credal
theme: readthedocs
nav:
  - index.md
  - Guides:
      - elicitation.md
      - sheets.md
      - command.md
      - bounds.md
      - repair.md
      - large-models.md
      - independence.md
      - robust-bayes.md
      - contingency-tables.md
      - inferential-models.md
      - ml-batches.md
      - decisions.md
  - Look-up:
      - models.md
      - plots.md
      - clusters.md
      - accuracy.md
      - thesis-errata.md
      - migration.md
      - benchmarks.md
      - architecture.md
      - glossary.md
      - reference.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            inherited_members: true
            filters: ["!^_"]
            members_order: source
            show_root_heading: true
            show_source: false
            docstring_options:
              warnings: false
