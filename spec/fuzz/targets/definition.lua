-- Apptainer's definition files, and the addresses of images and datasets.
local address = require "tidemark.job.cache.address"
local definition = require "tidemark.job.cache.definition"
local support = require "spec.fuzz.support"

support.write("image/base.sif", "")
support.write("image/data/a b.txt", "")

local M = {}

M.seeds = {
  'Bootstrap: localimage\nFrom: base.sif # ours\n%files\n  data/*.txt to\n  "data/a b.txt"\n'
    .. "%post\n  true\nBootstrap: docker\nFrom: debian\n"
    .. "%files from one\n  gone\n%appfiles a\n d?ta\n",
  "https://me:secret@example.org/a?token=1&b=2#c ssh://git:x@host/r docker://a@sha256:00",
}

-- A path that leaves the folder would have this machine's files walked.
local function stays_inside(bytes)
  return not bytes:find("%.%.") and not bytes:find('[%s":]/')
end

function M.check(bytes)
  address.redact(bytes)
  if stays_inside(bytes) then
    support.answer(definition.files(support.write("image/image.def", bytes)))
  end
end

return M
