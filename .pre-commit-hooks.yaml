- id: wirevet-check
  name: wirevet check
  description: Check recorded messages against their contracts.
  entry: wirevet check
  language: python
  files: \.(jsonl|ndjson)$
  require_serial: true

- id: wirevet-contract-lint
  name: wirevet contract lint
  description: Look for errors in the project's contracts.
  entry: wirevet contract lint
  language: python
  files: (^|/)(contract|wirevet)\.toml$|\.schema\.json$
  pass_filenames: false

- id: wirevet-contract-test
  name: wirevet contract test
  description: Run the examples of the project's contracts.
  entry: wirevet contract test
  language: python
  files: (^|/)(contract|wirevet)\.toml$|\.schema\.json$|(^|/)examples/
  pass_filenames: false
