-- Elements of HTML and SVG. Every string is escaped, so that users' text cannot become markup. The
-- output is also well-formed XML.
local text = require("gpuea.base.text")

local html = {}

---@class ea.Markup
---@field markup string

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }
local NO_CHARACTER = "\239\191[\190\191]" -- U+FFFE and U+FFFF, which XML forbids

---@param c string
---@return string
local function reference(c) return ("&#%d;"):format(c:byte()) end

---@param bytes string
---@return string # like the JSON
local function as_latin1(bytes) return (bytes:gsub(".", reference)) end

---@param c string
---@return string # Unicode's picture of it
local function control_picture(c) return ("&#%d;"):format(0x2400 + c:byte()) end

---@param value string|number
---@return string
local function escape(value)
  local s = tostring(value):gsub('[&<>"]', ENTITIES):gsub("[%z\1-\8\11-\31]", control_picture)
  return (text.replace_stray_bytes(s, as_latin1):gsub(NO_CHARACTER, "\u{FFFD}"))
end

---@param content any text, a number, markup, false for nothing, or a list of those
---@param pieces string[]
local function put(content, pieces)
  if type(content) ~= "table" then
    pieces[#pieces + 1] = content and escape(content) or nil
  elseif content.markup then
    pieces[#pieces + 1] = content.markup
  else
    for i = 1, table.maxn(content) do
      put(content[i], pieces)
    end
  end
end

---@param content table
---@return string
local function attributes_of(content)
  local written = {}
  for key, value in pairs(content) do
    if type(key) == "string" and value then
      written[#written + 1] = (' %s="%s"'):format(key, escape(value))
    end
  end
  table.sort(written)
  return table.concat(written)
end

-- A line ends after each of these, for those who read or compare the source.
local ENDS_LINE = { section = true, li = true, tr = true, p = true, head = true, h2 = true }

---@param selector string the tag, and any classes after dots: "td.number"
---@param content? any as for `put`. A list's named keys are attributes
---@return ea.Markup
function html.element(selector, content)
  local tag, classes = selector:match("^(%w+)%.?(.*)")
  local start = "<"
    .. tag
    .. (classes ~= "" and (' class="%s"'):format(classes:gsub("%.", " ")) or "")
  if type(content) == "table" and not content.markup then
    start = start .. attributes_of(content)
  end
  if tag == "meta" then return { markup = start .. "/>" } end
  local pieces = { start, ">" }
  put(content, pieces)
  pieces[#pieces + 1] = "</" .. tag .. (ENDS_LINE[tag] and ">\n" or ">")
  return { markup = table.concat(pieces) }
end

return html
