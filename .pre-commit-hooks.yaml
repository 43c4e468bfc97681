- id: circuit-review
  name: circuit-review
  description: Check every evidence bundle in the repository.
  entry: circuit-review --check
  language: python
  pass_filenames: false
  always_run: true  # any file of a bundle can change its verdict, and so can a deleted one
