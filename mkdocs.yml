site_name: callfront
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Contents: index.md
  - Terms: terms.md
  - Tables and logs:
      - Tasks, tables and logs: tasks.md
      - Plans for a table: plans.md
      - Optimal trees in scikit-learn: scikit-learn.md
      - Expected calls: price.md
      - Cascades: cascades.md
      - Portfolios: portfolios.md
      - Exact optima on a log: draws.md
      - Pass rates: pass-rates.md
      - The frontier: frontier.md
      - Noisy verifiers: noisy-verifiers.md
      - Audits: audit.md
  - Banks, codes and schedules:
      - Linear banks: banks.md
      - Learning a bank: learning.md
      - The ruler: ruler.md
      - Codes: codes.md
      - Circuits: circuits.md
      - Stabilizer codes: stabilizer-codes.md
      - How banks and codes are searched: code-search.md
      - Unmasking schedules: schedules.md
  - For every job:
      - Example problems: generate.md
      - Running a plan: running.md
      - Checking: checking.md
      - Pictures: pictures.md
      - Clusters and checkpoints: clusters.md
      - Rebuild the papers: reproduce.md
  - Reference:
      - What every verb shares: commands.md
      - Options and fields: reference.md
      - Limits: limits.md
  - Formats:
      - Problems, policies, checkpoints: formats/files.md
      - Matrices: formats/matrices.md
      - Published logs: formats/logs.md
      - Certificates for banks and codes: formats/linear-certificates.md
      - Certificates for tasks: formats/task-certificates.md
      - Certificates for portfolios: formats/portfolio-certificates.md
      - Certificates for schedules: formats/schedule-certificates.md
  - About:
      - Measured figures: figures.md
      - Architecture: architecture.md
