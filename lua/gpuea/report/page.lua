-- What all reports are made of: the document, its sections, tiles and tables.
local h = require("gpuea.report.html").element
local context = require("gpuea.base.context")
local style = require("gpuea.report.style")

local page = {}

-- Even a mistake in escaping could then neither run nor fetch anything.
local POLICY = "default-src 'none'; style-src 'unsafe-inline'"

---@param id string
---@param title string
---@param about? string
---@param content any
---@return ea.Markup
function page.section(id, title, about, content)
  return h("section", { id = id, h("h2", title), about and h("p.about", about), content })
end

---A headline figure.
---@param id string its key in `--json`
---@param name string
---@param figure string
---@param detail? string
---@return ea.Markup
function page.tile(id, name, figure, detail)
  return h(
    "div",
    { h("dt", name), h("dd.figure", { id = id, figure }), detail and h("dd", detail) }
  )
end

---A table, which scrolls by itself if it is too wide or too long.
---@param id string
---@param columns string[] headings; that of a column of numbers starts with "#"
---@param rows any[][]
---@return ea.Markup
function page.table(id, columns, rows)
  local headings, kinds, lines = {}, {}, {}
  for c, column in ipairs(columns) do
    kinds[c] = column:find("^#") and ".number" or ""
    headings[c] = h("th" .. kinds[c], (column:gsub("^#", "")))
  end
  for r, row in ipairs(rows) do
    local cells = {}
    for c, cell in ipairs(row) do
      cells[c] = h("td" .. kinds[c], cell)
    end
    lines[r] = h("tr", cells)
  end
  local grid = h("table", { id = id, h("thead", h("tr", headings)), h("tbody", lines) })
  return h("div.scroll", { tabindex = 0, grid })
end

---@param summary string
---@param content any
---@return ea.Markup
function page.folded(summary, content) return h("details", { h("summary", summary), content }) end

---@class ea.Page
---@field [integer] any its sections
---@field title string
---@field subtitle string
---@field warning? string
---@field tiles any

---@param p ea.Page
---@return string
function page.document(p)
  local head = h("head", {
    h("meta", { charset = "utf-8" }),
    h("meta", { name = "viewport", content = "width=device-width, initial-scale=1" }),
    h("meta", { ["http-equiv"] = "Content-Security-Policy", content = POLICY }),
    h("title", p.title),
    h("style", { markup = style }),
  })
  local header = h("header", {
    h("p.brand", "gpuea " .. context.version),
    h("h1", p.title),
    h("p.about", p.subtitle),
    p.warning and h("p.warning", p.warning),
    h("dl.tiles", p.tiles),
  })
  local body = h("body", { header, h("main", table.move(p, 1, table.maxn(p), 1, {})) })
  return "<!DOCTYPE html>\n" .. h("html", { lang = "en", head, body }).markup .. "\n"
end

return page
