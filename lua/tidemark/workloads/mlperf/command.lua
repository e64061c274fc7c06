-- Writes the script that runs one point through MLCommons' `mlcr`, or the older `cm`.
local fields = require "tidemark.workloads.fields"
local mlperf_settings = require "tidemark.workloads.mlperf.settings"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---Only recent scripts know _performance-and-accuracy; _all-modes means the same.
local PHASE_TAGS = {
  both = "_all-modes",
  performance = "_performance-only",
  accuracy = "_accuracy-only",
  submission = "_submission",
}

local PASSED_ON = text.split(
  "model implementation backend device scenario category division execution_mode "
    .. "target_qps target_latency",
  " "
)

---These flags tell the scripts where a model's dataset is. A key is the start of a model's name.
local DATA_FLAGS = {
  resnet50 = "imagenet_path",
  mobilenet = "imagenet_path",
  efficientnet = "imagenet_path",
  dlrm = "dlrm_data_path",
  pointpainting = "waymo_path",
}

---Early stopping needs this many queries. With the scripts' default of 10, a test is INVALID.
local TEST_QUERIES = { SingleStream = 64, MultiStream = 662, Server = 662 }

---PointPainting's stream is judged by the 99.9th percentile, and not by the 90th.
local POINTPAINTING_QUERIES, POINTPAINTING_SECONDS = 6636, 3600

---The scripts stop a test after this long, and it is then INVALID for lack of queries.
local TEST_SECONDS = 30

-- The scripts write into their repositories and remember targets there, so an attempt works on a
-- copy. Their JSON files hold absolute paths, which would lead back to the original.
-- In a container, HOME is not that of the account which built the image, so the image's own home
-- folders are searched first. /.lock is enroot's. A /home that is mounted is the cluster's.
local PREPARE = [=[
add_homes() {
  if [[ ${SINGULARITY_CONTAINER-} || -e /.lock || -e /run/.containerenv ]] &&
    ! grep -q ' /home ' /proc/self/mounts; then
    for folder in /root/"$1" /home/*/"$1"; do
      [[ $folder != "$HOME/$1" && -r $folder ]] || continue
      grep -qF " ${folder%/"$1"} " /proc/self/mounts || usual+=("$folder")
    done
  fi
  usual+=("$HOME/$1")
}
if [[ $cli == mlcr ]] || { [[ -z $cli ]] && type -P mlcr >/dev/null; }; then
  mlc() { mlcr "$@"; }
  usual=("${MLC_REPOS-}")
  add_homes MLC/repos
elif type -P cm >/dev/null; then
  mlc() { cm run script --tags="$1" "${@:2}"; }
  usual=("${CM_REPOS-}" /CM)
  add_homes CM/repos
else
  echo "${cli:-mlcr or cm} is not on the PATH" >&2
  exit 127
fi
for folder in "${usual[@]}"; do
  [[ $repos || ! -d $folder ]] || repos=$folder
done
copy={{job.scratch}}/repos
mkdir "$copy"
if [[ $repos ]]; then
  repos=${repos%/}
  cp -Rp "$repos/." "$copy"
  chmod -R u+w "$copy"
  for file in "$copy"/{,repos/}{,local/cache/*/}*.json; do
    [[ -f $file && ! -L $file ]] || continue
    json=$(<"$file")
    printf '%s\n' "${json//"\"$repos/"/"\"$copy/"}" >"$file"
  done
fi
export MLC_REPOS=$copy CM_REPOS=$copy
]=]

local REGISTER_IMAGENET =
  "mlc get,validation,dataset,imagenet,_2012,_full --input={{datasets.data}} --quiet\n"

---@param model string
---@return string? flag
function M.data_flag(model)
  return DATA_FLAGS[model:match("^[^-]*")]
end

---@param settings MlperfSettings
local function tags_of(settings)
  local tags = { "run-mlperf,inference", "_" .. settings.dataset_size, PHASE_TAGS[settings.phases] }
  tags[#tags + 1] = settings.round and mlperf_settings.round_tag(settings.round)
  return table.concat(tags, ",")
end

local function flag_word(name, value)
  if value == true then
    return fields.word("--" .. name)
  end
  return fields.word(("--%s=%s"):format(name, text.scalar(value or "no")))
end

---@param settings MlperfSettings
---@return table<string, integer> flags  that let a test be VALID
local function test_flags(settings)
  local flags = settings.flags or {}
  local queries, seconds = TEST_QUERIES[settings.scenario], 0
  if settings.scenario == "SingleStream" and settings.model:find("^pointpainting") then
    queries, seconds = POINTPAINTING_QUERIES, POINTPAINTING_SECONDS
  elseif settings.scenario == "Server" then
    -- Queries arrive at random, so the time has a margin.
    local rate = tonumber(flags.server_target_qps or "") or settings.target_qps or 1
    seconds =
      math.ceil(1.5 * (tonumber(flags.test_query_count or "") or queries) / math.max(rate, 1e-3))
  end
  return {
    test_query_count = queries,
    max_test_duration = seconds > TEST_SECONDS and seconds or nil,
  }
end

---@param settings MlperfSettings
---@param data_flag? string
---@return string[] words
local function flags_of(settings, data_flag)
  local words, flags = {}, settings.flags or {}
  for _, name in ipairs(PASSED_ON) do
    words[#words + 1] = settings[name] and flag_word(name, settings[name])
  end
  for name, value in tables.sorted_pairs(flags) do
    words[#words + 1] = flag_word(name, value)
  end
  if data_flag and flags[data_flag] == nil then
    words[#words + 1] = ("--%s={{datasets.data}}"):format(data_flag)
  end
  local for_test = settings.execution_mode == "test" and test_flags(settings) or {}
  for name, value in tables.sorted_pairs(for_test) do
    words[#words + 1] = flags[name] == nil and flag_word(name, value) or nil
  end
  if flags.threads == nil then
    -- The scripts would count the node's CPUs, not the job's.
    words[#words + 1] = '--threads="$(nproc)"'
  end
  if settings.phases == "submission" then
    words[#words + 1] = "--submission_dir={{trial.dir}}/submission"
  end
  return tables.extend(words, { "--results_dir={{trial.dir}}/results", "--quiet" })
end

---@param settings MlperfSettings
---@param has_data boolean  whether the point has the dataset `data`
---@return string script  a template
function M.script(settings, has_data)
  local data_flag = has_data and M.data_flag(settings.model) or nil
  local is_imagenet = data_flag == "imagenet_path" and settings.dataset_size == "full"
  local cli, repos = fields.word(settings.cli or ""), fields.word(settings.repos or "")
  return table.concat({
    ("cli=%s repos=%s\n"):format(cli, repos),
    PREPARE,
    is_imagenet and REGISTER_IMAGENET or "",
    ("mlc %s \\\n  "):format(fields.word(tags_of(settings))),
    table.concat(flags_of(settings, data_flag), " \\\n  "),
  })
end

return M
