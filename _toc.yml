format: jb-book
root: book/welcome
parts:
  - caption: Foundations
    chapters:
      - file: chapters/01_simclr
      - file: chapters/02_geometry
  - caption: Where positives come from
    chapters:
      - file: chapters/03_cpc
      - file: chapters/04_simcse
  - caption: Which negatives to trust
    chapters:
      - file: chapters/06_dcl
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/references
      - file: book/credits
      - file: book/api
  - caption: Behind the book
    chapters:
      - file: docs/architecture
      - file: docs/formats
      - file: docs/measurements
