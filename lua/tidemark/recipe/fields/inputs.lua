-- These fields say what a trial's commands need: images, datasets, services and ports.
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

local mount = T.either(
  common.not_empty(T.text, "the mount is empty"),
  T.record("Mount", {
    T.required("source", T.text) "This path on the node is mounted.",
    T.field("target", T.text) [[
      The container sees it at this path. The default is the same as `source`.]],
    T.field("read_only", T.boolean) "If true, the container cannot write to it.",
  })
)
M.mounts = common.together(mount, "a list of mounts")

local one_image = T.either(common.not_empty(T.text, "the image is empty"), T.func)

local container = T.either(
  one_image,
  none,
  T.record("Container", {
    T.field("image", T.either(one_image, T.map(T.text))) [[
      The image is a path, a `docker://` or `oras://` address, or an Apptainer definition file. A
      table gives an image for each architecture, such as `x86_64`, and a `function(p)` one for each
      point.]],
    T.field("mounts", T.either(M.mounts, T.func)) [[
      These paths of the node are mounted in the container. Each is `"SOURCE"`, `"SOURCE:TARGET"`,
      `"SOURCE:TARGET:ro"` or a table. A `function(p)` returns such a list.]],
    T.field("runtime", runtime) [[
      This runtime starts the container. The default is the site's, or else is chosen by the image
      and by what is installed.]],
    T.field("arch", T.text) [[
      The image is pulled for this architecture. The default is that of the nodes.]],
    T.field("writable", T.boolean) [[
      If true, commands may change the image's files. The changes are not kept. The default is
      false, except under Pyxis.]],
    T.field("stage", stage) [[
      The image is first copied to each node's scratch disk. With `"job"` or `true` the copy is
      removed when the job ends, and with `"keep"` it stays for later jobs.]],
    T.field("remote", T.boolean) [[
      If true, the image's path exists only on the compute nodes, and is looked for there.]],
    T.field("workdir", T.text) [[
      Commands start in this folder of the container. The default is the attempt's folder.]],
    T.field("args", common.words) "These arguments are passed to the container runtime.",
  })
)

M.container = common.not_empty(container, "the container has no image")

local dataset = T.record("Dataset", {
  T.field("path", T.either(T.text, T.func)) [[
    The dataset is this file or folder, relative to the recipe. A `function(p)` may return false for
    a point that needs none.]],
  T.field("url", T.text) "The dataset is downloaded from this address into the cache.",
  T.field("sha256", T.text) "The download must have this checksum.",
  T.field("unpack", T.boolean) [[
    If true, the download is a tar or zip archive, and the dataset is what it holds.]],
  T.field("git", T.text) "The dataset is a checkout of this repository.",
  T.field("commit", T.text) "The commit with this full id is checked out.",
  T.field("ref", T.text) [[
    This tag, branch or short id is checked out in place of `commit`. It is not looked up again
    while it is in the cache.]],
  T.field("submodules", T.boolean) "If true, the repository's submodules are checked out too.",
  T.field("name", T.text) [[
    The dataset is the site's of this name. With no `path`, `url`, `git` or `name`, the site's
    dataset of the same name is used.]],
  T.field("mount", T.text) [[
    A container sees the dataset at this path. The default is the same path as outside.]],
  T.field("stage", stage) [[
    The dataset is first copied to each node's scratch disk. With `"job"` or `true` the copy is
    removed when the job ends, and with `"keep"` it stays for later jobs.]],
  T.field("writable", T.boolean) [[
    If true, commands may write to the dataset. That is allowed with `stage = "job"`, and for a
    `path` that is not staged.]],
  T.field("remote", T.boolean) [[
    If true, the path exists only on the compute nodes, and is looked for there.]],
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
    T.field("port", T.either(T.text, T.integer(1))) [[
      The service is ready when something listens on this port, which is one of its `ports` or a
      number.]],
    T.field("log", common.not_empty(T.text, "the text is empty")) [[
      The service is ready when a line of its output holds this text.]],
    T.field("match", common.not_empty(T.text, "the regex is empty")) [[
      The service is ready when a line of its output matches this regular expression, as for
      `grep -E`.]],
    T.field("run", common.command) [[
      The service is ready when this command succeeds. It runs on the service's nodes.]],
    T.field("timeout", common.span) [[
      The trial fails if the service is not ready after this long. The default is 2m.]],
  }),
  function(value, place)
    local given = tables.filter({ "port", "log", "match", "run" }, function(name)
      return value[name] ~= nil
    end)
    if #given > 1 then
      place:fail("give one of port, log, match and run")
    end
  end
)

local service = T.record("Service", {
  T.required("run", common.command) "This command is the service. It must stay in the foreground.",
  T.field("on", T.choice("first", "last", "each", "rest")) [[
    The service runs on the job's first node (the default), on its last, on each, or on all but the
    first (`"rest"`).]],
  T.field("after", common.texts) "The service starts when these services are ready.",
  T.field("container", M.container) [[
    The service runs in this container and not in the recipe's. With `false` it runs on the node
    itself.]],
  T.field("env", common.env) [[
    These environment variables are set for the service, on top of the recipe's.]],
  T.field("provides", common.env) [[
    These environment variables are set for all of the trial's commands, for example to tell them
    the service's address. The recipe's own override them.]],
  T.field("ports", port_names) [[
    A free port is found for each of these names. The service's own fields read it as
    `{{ports.NAME}}`, and others as `{{services.SERVICE.ports.NAME}}`.]],
  T.field("ready", ready) [[
    This says how to tell that the service is ready. By default it is when its first port is open,
    or at once if it has no ports.]],
  T.field("wait", T.boolean) [[
    If true, the service must end by itself with exit code 0, and the trial waits for that.]],
  T.field("timeout", common.span) "The service may run for at most this long.",
})

---@param name string
---@param own Field[]  those that only this ready-made service has
---@return Type
function M.service_options(name, own)
  local shared = service.by_name --[[@as table<string, Field>]]
  return T.record(
    name,
    tables.extend(own, {
      T.field("args", common.words) "These arguments are passed to the program.",
      shared.container,
      shared.env,
      shared.after,
      tables.merge(ready.by_name.timeout, { name = "ready_timeout" }),
    })
  )
end

M.services = T.map(service, common.check_identifier)

local nsys = T.record("Nsys", {
  T.field("enable", T.boolean) "If false, the command runs without the profiler.",
  T.field("nsys_binary", T.text) "This program is the profiler. The default is `nsys`.",
  T.field("task", T.text) "This subcommand of nsys is run. The default is `profile`.",
  T.field("output", T.text) [[
    The report gets this name, followed by the task's rank. The default is `profile`.]],
  T.field("sample", T.text) "This is passed to nsys as `--sample`.",
  T.field("trace", T.text) "This is passed to nsys as `--trace`.",
  T.field("force_overwrite", T.boolean) "This is passed to nsys as `--force-overwrite`.",
  T.field("capture_range", T.text) "This is passed to nsys as `--capture-range`.",
  T.field("capture_range_end", T.text) "This is passed to nsys as `--capture-range-end`.",
  T.field("cuda_graph_trace", T.text) "This is passed to nsys as `--cuda-graph-trace`.",
  T.field("gpu_metrics_devices", common.word) "This is passed to nsys as `--gpu-metrics-devices`.",
  T.field("extra_args", common.words) "These further arguments are passed to nsys.",
})

local profile = T.either(
  T.choice("nsys"),
  common.not_empty(common.words, "the prefix is empty"),
  T.record("Profile", {
    T.required("nsys", nsys) "Each task runs under Nsight Systems, with these options.",
  })
)

local artifacts = T.refine(common.texts, function(globs, place)
  for _, glob in ipairs(type(globs) == "string" and { globs } or globs) do
    if glob:find("^/") or glob:find("^{{%s*job%.") or ("/" .. glob .. "/"):find("/%.%./") then
      place:fail("'%s' must be relative to {{job.scratch}}, and stay inside it", glob)
    end
  end
end)

M.rows = {
  T.field("container", M.container) [[
    The build, the setup, the benchmark, the teardown and the services run in this container. A
    string names its image, and a `function(p)` returns that name.]],
  T.field("datasets", datasets) [[
    These files and folders are made ready before the trial, and a string is a path. A command reads
    the path of one as `{{datasets.NAME}}`.]],
  T.field("services", T.either(M.services, T.func)) [[
    These servers start before the benchmark of each trial, and are stopped after it. A
    `function(p)` returns such a table.]],
  T.field("ports", port_names) [[
    For each of these names a port is found that is free on all of the job's nodes. Commands read it
    as `{{ports.NAME}}`.]],
  T.field("artifacts", artifacts) [[
    Files in `{{job.scratch}}` that match these globs are copied to `artifacts/` in the attempt's
    folder, also after a failure.]],
  T.field("profile", profile) [[
    Each task runs under this profiler: `"nsys"`, a table with its options, or a command such as
    `{ "perf", "stat" }` to put before `run`.]],
}

M.entry_rows = {
  T.field("container", M.container) [[
    This image, or these fields, override those of the recipe's container.]],
  T.field("mounts", M.mounts) "These paths are mounted in the container, after its own mounts.",
}

M.site_rows = {
  T.field("runtime", runtime) [[
    Containers are started by this runtime, unless a recipe names another.]],
  T.field("mounts", M.mounts) "These paths are mounted in every container.",
  T.field("datasets", datasets) [[
    Recipes can use these datasets by name, without knowing where they are.]],
  T.field("cache", T.text) [[
    Fetched images and datasets are kept in this folder, which compute nodes must see. The default
    is `~/.cache/tidemark`.]],
  T.field("scratch", T.text) [[
    Each job gets a private folder in this folder on each of its nodes. A `$NAME` in it is read in
    the job. The default is `$TMPDIR`, or else `/tmp`.]],
  T.field("interface", T.text) [[
    `{{job.address}}`, which services use, is the node's address on this network interface, such as
    `ib0`.]],
}

return M
