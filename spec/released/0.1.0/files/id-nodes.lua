local tm = require "tidemark"

return tm.recipe {
  params = { n = 2 },
  nodes = {
    3,
    "a100",
    { class = { "a100", "plain" }, count = 2 },
    { label = "axes", count = { 1, 2 }, memory = { "1G", 512 }, exclusive = { true } },
    { label = "computed", cpus_per_task = { "{{n * 2}}", "1" }, time = { "5m" } },
    { label = "pinned", nodelist = "n[01-02]" },
    { label = "spread", tasks = 8 },
    { label = "range", count = 2, max_count = 4 },
    { label = 7, params = { n = 3 }, account = "physics" },
  },
  run = "true",
}
