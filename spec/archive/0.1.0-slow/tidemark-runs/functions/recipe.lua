io.open(os.getenv("HOME") .. "/loaded", "w"):close()

return tm.recipe {
  run = "if [ {{trial.repetition}} -le 2 ]; then echo rate 60; else echo rate 100; fi",
  repeats = 3,
  metrics = {
    rate = { match = [[rate (\S+)]], unit = "GB/s", better = "higher" },
    twice = {
      value = function(m)
        return 2 * m.rate
      end,
    },
  },
  expect = { { metric = "rate", min = 90 } },
}
