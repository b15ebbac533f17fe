#!/usr/bin/env t/run
-- One table saved in many ways gives one model; real files; `inspect`; and the limits.
local core = require("gpuea.core")
local tap = require("tap")

local NAMES = { "size", "shop", "count", "y" }
local SHOPS = { "café", 'the "big" one', "a, b; c", "two\nlines" }

math.randomseed(1)
local rows = {}
for r = 1, 120 do
  local size, shop = math.random(-400, 400) / 8, math.random(#SHOPS)
  rows[r] = { r % 9 ~= 0 and size, r % 11 ~= 0 and SHOPS[shop], r % 4 }
  rows[r][4] = shop == 1 and "é" or size > 0 and "up" or "down"
end

local function csv_quote(cell) return '"' .. cell:gsub('"', '""') .. '"' end
local function arff_quote(cell) return "'" .. cell:gsub("\n", "\\n") .. "'" end

-- `style` may have: delimiter, missing, comma, quote, quote_all, header, index, ending.
local function save(style)
  local lines, delimiter = {}, style.delimiter or ","
  for r = style.header == false and 1 or 0, #rows do
    local cells = {}
    for c, cell in ipairs(r == 0 and NAMES or rows[r]) do
      local written = cell and tostring(cell) or style.missing or ""
      if style.comma then written = written:gsub("(%d)%.", "%1,") end
      local needs = written:find('[ ;"\n]') or written:find(delimiter, 1, true) or style.quote_all
      cells[c] = needs and (style.quote or csv_quote)(written) or written
    end
    if style.index then table.insert(cells, 1, style.index(r)) end
    if cells[1] == false then table.remove(cells, 1) end
    lines[#lines + 1] = table.concat(cells, delimiter) .. (style.ending or "\n")
  end
  return table.concat(lines)
end

local function arff(head, style)
  style.header, style.quote, style.missing = false, arff_quote, style.missing or "?"
  return head .. save(style)
end

local function sparse()
  local lines = {}
  for r, row in ipairs(rows) do
    local cells = {}
    for c, cell in ipairs(row) do
      if cell ~= 0 and cell ~= SHOPS[1] and cell ~= "up" then
        cells[#cells + 1] = (c - 1) .. " " .. (cell and arff_quote(tostring(cell)) or "?")
      end
    end
    lines[r] = "{" .. table.concat(cells, ", ") .. "}"
  end
  return table.concat(lines, "\n")
end

local function through(command, content)
  return tap.shell(command .. " <" .. tap.write("piped", content)).out
end

local ARFF = "% made up\n@Relation r\n@ATTRIBUTE size REAL\n"
  .. "@attribute shop {café,'the \"big\" one','a, b; c','two\\nlines'}\n"
  .. "@attribute count integer\n@attribute y {up,down,é}\n@DATA\n"
local plain = save({})

local function model_of(content, train)
  local path = tap.write("table", content)
  local command = "gpuea run biohel --device cpu --threads 1 --preset classic --population 30 "
    .. "--generations 8 --max-rules 6 --model %s.json --train %s <%s"
  local result = tap.shell(command:format(path, train or path, path))
  return result.status == 0 and tap.read(path .. ".json") or result.err
end

local want = model_of(plain)
tap.ok(want:find("café") and want:find('"size"'), "the model uses the table", want)
tap.is(model_of(through("gzip", plain), "-"), want, "gzipped, on standard input")
for _, way in ipairs({
  { "ARFF", arff(ARFF, {}) },
  { "ARFF with tabs", arff(ARFF, { delimiter = "\t" }) },
  { "ARFF with strings and weights", arff(ARFF:gsub("{c.-}", "string"), { ending = ",{1}\n" }) },
  { "sparse ARFF", ARFF .. sparse() },
  {
    "KEEL",
    arff(
      ARFF:gsub("@DATA", "@inputs size, shop, count\n@outputs y\n%0"),
      { delimiter = ", ", missing = "<null>" }
    ),
  },
  { "semicolons and decimal commas", save({ delimiter = ";", comma = true }) },
  { "quoted decimal commas", save({ comma = true }) },
  { "tabs", save({ delimiter = "\t", missing = "NULL" }) },
  { "bars", save({ delimiter = "|", missing = "N/A" }) },
  { "runs of blanks", save({ delimiter = "  \t ", missing = "?", ending = " \n" }) },
  { "blanks and decimal commas", save({ delimiter = "  ", missing = "NA", comma = true }) },
  { "everything quoted", save({ quote_all = true, missing = "NA" }) },
  { "a BOM and CRLF", "\239\187\191" .. plain:gsub("\n", "\r\n") },
  { "CR", (plain:gsub("\n", "\r")) },
  { "Windows-1252", through("iconv -f UTF-8 -t CP1252", plain) },
  { "UTF-16", through("iconv -f UTF-8 -t UTF-16", save({ delimiter = "\t" })) },
  { "UTF-16 with no BOM", through("iconv -f UTF-8 -t UTF-16BE", plain) },
  {
    "two gzip files joined",
    through("gzip", plain:sub(1, 500)) .. through("gzip", plain:sub(501)),
  },
  {
    "gzip members padded with zeros",
    through("gzip", plain:sub(1, 500)) .. ("\0"):rep(64) .. through("gzip", plain:sub(501)) .. "\0",
  },
  { "empty rows", save({ ending = "\n\n,,,\n" }) },
  { "trailing delimiters", save({ ending = ",,\n" }) },
  { "a title", 'Sales, "draft" 2\n\n' .. plain },
  { "a padded title", "Sales,,,\nRows,120,,\n,,,\n" .. plain },
  { "Excel's hint", "sep=;\n" .. save({ delimiter = ";" }) },
  {
    "the index of pandas",
    save({ index = function(r) return r > 0 and r - 1 or "" end, missing = "NaN" }),
  },
  {
    "R's write.csv",
    save({ index = function(r) return ('"%s"'):format(r > 0 and r or "") end, missing = "NA" }),
  },
  {
    "R's write.table",
    save({
      delimiter = " ",
      missing = "NA",
      index = function(r) return r > 0 and '"' .. r .. '"' end,
    }),
  },
}) do
  tap.is(model_of(way[2]), want, way[1])
end
local numbered = want
for c, name in ipairs(NAMES) do
  numbered = numbered:gsub('"' .. name .. '"', '"column' .. c .. '"')
end
local CHECKSUM = '"checksum": "%x+"' -- which covers the names
local headless = model_of(save({ header = false })):gsub(CHECKSUM, "")
tap.is(headless, (numbered:gsub(CHECKSUM, "")), "no header")

local function inspect(arguments)
  local result = tap.shell("gpuea run inspect --json " .. arguments)
  return result.status == 0 and core.read_json(result.out) or result
end

local path = tap.write("table.csv", plain)
local seen = inspect("--data " .. path)
tap.is(
  { seen.rows, seen.attributes, seen.classes, seen.missing_cells, seen.target },
  { 120, 3, 3, 13 + 10, "y" },
  "inspect"
)
seen = inspect(path .. " --target 3 --ignore size")
tap.is(
  { seen.target, seen.attributes, seen.columns[1].reason },
  { "count", 2, "ignored" },
  "its flags"
)
tap.has(tap.shell("gpuea run inspect " .. path).out, 'target "y" (the last column; --target)')
tap.fails("gpuea run inspect --target size " .. path, 1, 'the target "size" holds')

local coded = tap.write("coded.csv", "x,y\n" .. ("1,a\n2,a\n8,b\n9,b\n8,b\n-9,b\n"):rep(9))
tap.shell(("gpuea run biohel --train %s --missing -9 --model %s.json"):format(coded, coded))
tap.is(
  ea.load_model(coded .. ".json"):predict(tap.write("new.csv", "x\n-9\n0\n")),
  { "b", "a" },
  "a model keeps --missing"
)

local bomb = tap.folder .. "/bomb.gz"
tap.shell("yes 1,a | head -c 100000000 | gzip >" .. bomb)
local members = through("gzip", plain:sub(1, 500))
  .. "\30"
  .. through("gzip", plain:sub(501)):sub(2)
tap.raises("the gzip data is damaged: what follows byte", ea.load, tap.write("torn.gz", members))
tap.fails("gpuea run inspect " .. bomb, 1, "like a gzip bomb")
tap.fails("gpuea run inspect /dev/zero", 1, "found a NUL byte")
tap.fails(
  "gpuea run inspect " .. tap.write("wide", (("1,"):rep(1000001) .. "a\n"):rep(2)),
  1,
  "more than 1000000 attributes"
)
seen = inspect(tap.write("wide", (("1,"):rep(100000) .. "a\n"):rep(3)))
tap.is({ seen.rows, seen.attributes }, { 3, 100000 }, "100,000 attributes")
local many = { "c,y" }
for r = 1, 3 * 65000 do
  many[r + 1] = ("v%d,k%d"):format(r % 65000, r % 1000)
end
seen = inspect(tap.write("many", table.concat(many, "\n")))
tap.is(
  { seen.attributes, seen.columns[1].values, seen.classes },
  { 1, 65000, 1000 },
  "many values and classes"
)

local expected = tap.read(tap.shared .. "/formats/EXPECTED.tsv")
if not expected then tap.skip("no real files in " .. tap.shared) end
for line in (expected or ""):gmatch("\n([^\n]+)") do
  local name, count, columns, missing, target, classes =
    line:match("^(.-)\t(.-)\t(.-)\t.-\t.-\t.-\t(.-)\t(.-)\t(.-)\t")
  seen = inspect(
    ("%s/formats/%s %s"):format(
      tap.shared,
      name,
      target == "NA" and "" or "--target '" .. target .. "'"
    )
  )
  if name == "liac-issue69.arff" then classes = "2" end -- its target is 0.0 or 1.0
  if classes:find("^%d") then
    tap.is(
      { seen.rows, #(seen.columns or {}), seen.missing_cells, seen.classes },
      { tonumber(count), tonumber(columns), tonumber(missing), tonumber(classes:match("%d+")) },
      name
    )
  else
    tap.ok(seen.status == 1 and seen.err:find(name, 1, true), name .. " is refused", tap.dump(seen))
  end
end
tap.done()
