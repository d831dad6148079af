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
  - Home: index.md
  - Tutorial: tutorial.md
  - Run a workshop:
      - sheets.md
      - command.md
      - elicitation.md
      - repair.md
      - bounds.md
      - quantile-studies.md
  - Assess reliability:
      - independence.md
      - large-models.md
  - Analyse data:
      - robust-bayes.md
      - contingency-tables.md
      - inferential-models.md
  - Predict and decide:
      - ml-batches.md
      - decisions.md
  - Reference:
      - models.md
      - results.md
      - plots.md
      - clusters.md
      - accuracy.md
      - migration.md
      - benchmarks.md
      - idm-proofs.md
      - thesis-errata.md
      - glossary.md
      - architecture.md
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
