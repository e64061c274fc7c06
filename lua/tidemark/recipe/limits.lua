-- More than one module enforces these limits. docs/reference/limits.md has all of them.
return {
  POINTS = 5000000,
  TRIALS = 10000000,
  SCALE = 1e99,
}
