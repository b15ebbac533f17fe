-- What a report shows of an order or of a string of bits, and the map of a tour or of routes.
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")

local discrete = {}

discrete.MOST_CELLS = 2500

local SIDE, MARGIN = 1000, 24 -- of a map's longer side, and around it
local MOST_LABELS = 60 -- points that have their numbers beside them
local STYLES = { "first", "second", "third", "fourth", "fifth", "sixth" }

---@param route integer its number
---@return string
local function style_of(route) return STYLES[(route - 1) % #STYLES + 1] end

---@param order integer[]
---@return any[]
function discrete.order(order)
  local cells = {}
  for place = 1, math.min(#order, discrete.MOST_CELLS) do
    cells[place] = h("li", { h("i", place), h("b", order[place]) })
  end
  local about = #cells == #order and "Each item stands under its position."
    or ("The first %s items, each under its position."):format(figures.count(#cells))
  return { h("p.about", about), h("div.scroll", { tabindex = 0, h("ol.cells.order", cells) }) }
end

---@param bits integer[]
---@return any[]
function discrete.bits(bits)
  local cells, ones = {}, 0
  for j, value in ipairs(bits) do
    cells[j], ones = h("li", value == 1 and h("b", j) or h("i", j)), ones + value
  end
  local about = ("The variables that are 1 are filled in: %s of %s."):format(
    figures.count(ones),
    figures.count(#bits)
  )
  return { h("p.about", about), h("div.scroll", { tabindex = 0, h("ol.cells.bits", cells) }) }
end

---Both axes have the same scale, and y rises up the page.
---@param coordinates number[][]
---@return number[][] places
---@return string view_box
local function project(coordinates)
  local low, high = { math.huge, math.huge }, { -math.huge, -math.huge }
  for _, point in ipairs(coordinates) do
    for axis = 1, 2 do -- halved, so that no difference overflows
      low[axis] = math.min(low[axis], point[axis] / 2)
      high[axis] = math.max(high[axis], point[axis] / 2)
    end
  end
  local span = math.max(high[1] - low[1], high[2] - low[2])
  local function scaled(difference) return span > 0 and difference / span * SIDE or 0 end
  local places = {}
  for k, point in ipairs(coordinates) do
    places[k] = { scaled(point[1] / 2 - low[1]), scaled(high[2] - point[2] / 2) }
  end
  local width, height = scaled(high[1] - low[1]), scaled(high[2] - low[2])
  return places,
    ("%d %d %.0f %.0f"):format(-MARGIN, -MARGIN, width + 2 * MARGIN, height + 2 * MARGIN)
end

---@param places number[][]
---@param starts table<integer, boolean> the points at which a route starts
---@return ea.Markup[]
local function marks_of(places, starts)
  local marks, radius = {}, math.max(math.min(70 / math.sqrt(#places), 6), 1)
  for k, place in ipairs(places) do
    local x, y = ("%.1f"):format(place[1]), ("%.1f"):format(place[2])
    local r = ("%.1f"):format(starts[k] and radius + 4 or radius)
    marks[k] = {
      h(starts[k] and "circle.start" or "circle", { cx = x, cy = y, r = r, h("title", k) }),
      #places <= MOST_LABELS and h("text", { x = x, y = y, dy = -11, k }),
    }
  end
  return marks
end

---@param coordinates number[][]
---@param routes integer[][]
---@param title string
---@return ea.Markup
local function map_of(coordinates, routes, title)
  local places, view_box = project(coordinates)
  local paths, starts = {}, {}
  for r, route in ipairs(routes) do
    local steps = {}
    for k, point in ipairs(route) do
      steps[k] = ("%.1f %.1f"):format(unpack(places[point]))
    end
    local line = { d = "M" .. table.concat(steps, "L"), routes[2] and h("title", "route " .. r) }
    paths[r], starts[route[1]] = h("path.line." .. style_of(r), line), true
  end
  local marks = marks_of(places, starts)
  return h("svg.map", { role = "img", ["aria-label"] = title, viewBox = view_box, paths, marks })
end

---@param order integer[]
---@param coordinates? number[][] that have been checked
---@param routes? integer[][] likewise. Without them, the order is a tour
---@return ea.Markup?
function discrete.section(order, coordinates, routes)
  if not (coordinates or routes) then return nil end
  local rows, tour = {}, table.move(order, 1, #order, 1, {})
  tour[#tour + 1] = order[1]
  for r, route in ipairs(routes or {}) do
    rows[r] = { coordinates and h("span.key." .. style_of(r), r) or r, table.concat(route, ", ") }
  end
  local title = routes and "The routes" or "The tour"
  return page.section("tour", title, coordinates and "A larger dot marks the start.", {
    coordinates and map_of(coordinates, routes or { tour }, title) or false,
    routes and page.table("routes", { "Route", "Points" }, rows),
  })
end

return discrete
