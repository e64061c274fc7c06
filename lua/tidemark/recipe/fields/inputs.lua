-- The fields that say what a trial's commands are given: images, datasets, services and ports.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local tables = require "tidemark.util.tables"

local M = {}

local runtime = T.choice("apptainer", "singularity", "pyxis", "podman")

local none = {
  name = "false",
  annotation = "false",
  fits = function(value)
    return value == false
  end,
}

local stage = T.either(T.choice("job", "keep"), T.boolean)
local STAGE_DOC = 'Copy it to each node\'s scratch disk: for the `"job"`, or to `"keep"` there.'
local REMOTE_DOC = "The path exists only on compute nodes, so it is looked for there."

local mount = T.either(
  common.not_empty(T.text, "the mount is empty"),
  T.record("Mount", {
    { "source", T.text, "A path on the node.", required = true },
    { "target", T.text, "Its path in the container; by default the same." },
    { "read_only", T.boolean, "Refuse writes." },
  })
)
M.mounts = common.together(mount, "a list of mounts")

local one_image = T.either(common.not_empty(T.text, "the image is empty"), T.func)

local container = T.either(
  one_image,
  none,
  T.record("Container", {
    {
      "image",
      T.either(one_image, T.map(T.text)),
      "A path, `docker://`, `oras://` or a definition file; or one for each architecture.",
    },
    {
      "mounts",
      T.either(M.mounts, T.func),
      'Each `"SOURCE[:TARGET[:ro]]"`, or a table; `function(p)` gives such a list.',
    },
    { "runtime", runtime, "By default the site's, else the one that is installed." },
    { "arch", T.text, "The architecture to pull for; by default that of the nodes." },
    { "writable", T.boolean, "Let commands change the image's files; the changes are dropped." },
    { "stage", stage, STAGE_DOC },
    { "remote", T.boolean, REMOTE_DOC },
    { "workdir", T.text, "Where commands start; by default in the attempt's folder." },
    { "args", common.words, "Further arguments for the runtime." },
  })
)

M.container = common.not_empty(container, "the container has no image")

local dataset = T.record("Dataset", {
  { "path", T.either(T.text, T.func), "A file or folder, relative to the recipe." },
  { "url", T.text, "A file to download." },
  { "sha256", T.text, "The checksum of that file." },
  { "unpack", T.boolean, "It is a tar or zip archive, and the dataset is what it holds." },
  { "git", T.text, "A repository." },
  { "commit", T.text, "The full id of one of its commits." },
  { "ref", T.text, "In place of `commit`: a tag, branch or short id, as first fetched." },
  { "submodules", T.boolean, "Check its submodules out too." },
  { "name", T.text, "One of the site's datasets; with no source, that of the same name." },
  { "mount", T.text, "Its path in a container; by default the same as outside." },
  { "stage", stage, STAGE_DOC },
  { "writable", T.boolean, 'Allow writes; for a path, or with `stage = "job"`.' },
  { "remote", T.boolean, REMOTE_DOC },
})
local datasets = T.map(T.either(T.text, dataset), common.check_identifier)

local port_names = T.refine(common.together(T.text, "a list of names"), function(names, place)
  local seen = {}
  for index, name in ipairs(names) do
    common.check_identifier(name, place:at(index))
    if seen[name] then
      place:at(index):fail("the port '%s' is named twice", name)
    end
    seen[name] = true
  end
end)

local ready = T.refine(
  T.record("Ready", {
    { "port", T.either(T.text, T.integer(1)), "Something listens on this port, named or fixed." },
    { "log", common.not_empty(T.text, "the text is empty"), "A line holds this text." },
    { "match", common.not_empty(T.text, "the regex is empty"), "A line matches this `grep -E`." },
    { "run", common.command, "This command succeeds, beside the service." },
    { "timeout", common.span, "How long that may take; by default 2m." },
  }),
  function(value, place)
    local signs = tables.filter({ "port", "log", "match", "run" }, function(name)
      return value[name] ~= nil
    end)
    if #signs > 1 then
      place:fail("give one of port, log, match and run")
    end
  end
)

local service = T.record("Service", {
  { "run", common.command, "It must stay in the foreground.", required = true },
  { "on", T.choice("first", "last", "each", "rest"), 'Its nodes; by default the `"first"`.' },
  { "after", common.texts, "Services that must be ready before it starts." },
  { "container", M.container, "In place of the recipe's; `false` is the node itself." },
  { "env", common.env, "Variables on top of the recipe's." },
  { "provides", common.env, "Variables for all of the trial's commands, beneath the recipe's." },
  { "ports", port_names, "Names for free ports: `{{ports.NAME}}` in its own fields." },
  { "ready", ready, "By default, when its first port is open; with none, at once." },
  { "wait", T.boolean, "It must end by itself, with 0, and the trial waits for that." },
  { "timeout", common.span, "The longest that it may run." },
})

---@param name string
---@param own table[]  the rows that only this ready-made service has
---@return Type
function M.service_options(name, own)
  local shared = {
    { "args", common.words, "Further arguments for the program." },
    { "container", M.container, "As for any service." },
    { "env", common.env, "As for any service." },
    { "after", common.texts, "As for any service." },
    { "ready_timeout", common.span, "How long it may take to start; by default 2m." },
  }
  return T.record(name, tables.extend(own, shared))
end

M.services = T.map(service, function(name, place)
  common.check_identifier(name, place)
  if name == "keeper" then
    place:fail("Tidemark uses this name itself; choose another")
  end
end)

local nsys = T.record("Nsys", {
  { "enable", T.boolean, "`false` runs the command as it is." },
  { "nsys_binary", T.text, "By default `nsys`." },
  { "task", T.text, "By default `profile`." },
  { "output", T.text, "The report's name, to which the rank is added; by default `profile`." },
  { "sample", T.text, "`--sample`" },
  { "trace", T.text, "`--trace`" },
  { "force_overwrite", T.boolean, "`--force-overwrite`" },
  { "capture_range", T.text, "`--capture-range`" },
  { "capture_range_end", T.text, "`--capture-range-end`" },
  { "cuda_graph_trace", T.text, "`--cuda-graph-trace`" },
  { "gpu_metrics_devices", common.word, "`--gpu-metrics-devices`" },
  { "extra_args", common.words, "Further arguments." },
})

local profile = T.either(
  T.choice("nsys"),
  common.not_empty(common.words, "the prefix is empty"),
  T.record("Profile", { { "nsys", nsys, "Options for Nsight Systems.", required = true } })
)

local artifacts = T.refine(common.texts, function(globs, place)
  for _, glob in ipairs(type(globs) == "string" and { globs } or globs) do
    if glob:find("^/") or glob:find("^{{%s*job%.") or ("/" .. glob .. "/"):find("/%.%./") then
      place:fail("'%s' must be relative to {{job.scratch}}, and stay inside it", glob)
    end
  end
end)

M.rows = {
  { "container", M.container, "The image that commands run in." },
  { "datasets", datasets, "By name; `{{datasets.NAME}}` is the path that a command sees." },
  {
    "services",
    T.either(M.services, T.func),
    "By name, what runs beside `run`; `function(p)` gives such a table.",
  },
  { "ports", port_names, "Names for ports that are free on all nodes: `{{ports.NAME}}`." },
  { "artifacts", artifacts, "Globs in `{{job.scratch}}`, to bring back to `artifacts/`." },
  { "profile", profile, 'A prefix for `run`, such as `{ "perf", "stat" }`, or `"nsys"`.' },
}

M.entry_rows = {
  { "container", M.container, "An image, or fields on top of those of the recipe's container." },
  { "mounts", M.mounts, "Mounts after the container's own." },
}

M.site_rows = {
  { "runtime", runtime, "The container runtime." },
  { "mounts", M.mounts, "Mounts for every container." },
  { "datasets", datasets, "Datasets that recipes can name." },
  { "cache", T.text, "For images and datasets; by default `~/.cache/tidemark`." },
  { "scratch", T.text, "A disk on each node; by default `$TMPDIR`. `$NAME` is read in the job." },
  { "interface", T.text, "The network interface that services use, such as `ib0`." },
}

return M
