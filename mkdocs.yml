site_name: conation
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - promises.md
  - Guides:
      - tasks.md
      - schedules.md
      - calendars.md
      - notices.md
      - norms.md
      - motives.md
      - characters.md
      - durable.md
      - past.md
      - fleets.md
      - page.md
      - words.md
      - rules.md
      - guarding.md
      - frameworks.md
      - mcp.md
      - societies.md
      - studies.md
      - testing.md
  - Reference:
      - language.md
      - judging.md
      - python.md
      - jason.md
      - figures.md
  - For contributors:
      - architecture.md
      - papers.md
