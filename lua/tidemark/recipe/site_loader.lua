-- The former names of two functions of the loader, for callers that have not changed yet.
local loader = require "tidemark.recipe.loader"

return { find = loader.site, trusted = loader.trusted_site }
