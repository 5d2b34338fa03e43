# Hooks for repositories of policies; docs/cli.md shows how to use them.
#
# The language golang needs a module at the root, so a script builds stile instead.
# Both hooks take folders, since a change to one file can break a policy or a test in another.
- id: stile-lint
  name: stile lint
  description: Find policies that are valid but wrong
  language: script
  entry: tools/scripts/pre-commit lint
  args: [.]
  files: \.(ya?ml|json)$
  pass_filenames: false
- id: stile-test
  name: stile test
  description: Check that policies give the results that their tests expect
  language: script
  entry: tools/scripts/pre-commit test
  args: [.]
  files: \.(ya?ml|json)$
  pass_filenames: false
