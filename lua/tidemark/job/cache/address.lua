-- Checks the paths and URLs of assets, and keeps their credentials out of files and messages.
local M = {}

local SECRET_WORDS = { "token", "sig", "key", "secret", "credential", "pass", "auth" }

---@type table<string, string>
local with_credentials = {}

---@param value any
---@param what string
---@param place Place
function M.check_text(value, what, place)
  if type(value) ~= "string" or value == "" then
    place:fail("%s must be a string that is not empty", what)
  elseif value:find("%c") then
    place:fail("%s holds a control character", what)
  elseif value:find("^~[^/]") then
    place:fail("%s starts with another user's ~; write the whole path", what)
  end
end

local function without_login(scheme, login)
  if scheme == "ssh" then
    return ("ssh://%s@"):format(login:match("^[^:]*"))
  end
  return scheme .. "://"
end

local function without_secret(separator, name)
  for _, word in ipairs(SECRET_WORDS) do
    if name:lower():find(word, 1, true) then
      return ("%s%s=..."):format(separator, name)
    end
  end
end

---Takes logins and signatures out of every URL in the text.
---@param text string
---@return string
function M.redact(text)
  local redacted = text:gsub("(%a+)://([^/%s]*)@%f[^@]", function(scheme, login)
    -- In the name of an image, @ comes before a digest.
    if scheme ~= "docker" and scheme ~= "oras" then
      return without_login(scheme, login)
    end
  end)
  return (redacted:gsub("([?&])([%w_.-]+)=[^&#%s]*", without_secret))
end

---A digest alone decides which image is meant, and Podman and Apptainer refuse a tag beside it.
---@param reference string  such as "docker://registry.example:5000/tool:1@sha256:..."
---@return string
function M.without_needless_tag(reference)
  return (reference:gsub(":[^:/@]*(@[^@]*)$", "%1"))
end

---@param url string
---@return string redacted  from which `reveal` gets the URL back, in this process only
function M.conceal(url)
  local redacted = M.redact(url)
  if redacted ~= url then
    with_credentials[redacted] = url
  end
  return redacted
end

---@param redacted string
---@return string url
function M.reveal(redacted)
  return with_credentials[redacted] or redacted
end

return M
