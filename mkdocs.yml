site_name: credal
theme:
  font: false # so that the pages load nothing from elsewhere
  features: [navigation.sections, navigation.footer, search.highlight, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - docs.formulas:Formulas
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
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
