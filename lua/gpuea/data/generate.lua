-- Tables of any size, made from a seed. Each kind is a kernel that fills one row.
local array = require("gpuea.compute.array")
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local kernel = require("gpuea.compute.kernel")
local normal = require("gpuea.compute.normal")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")

local generate = {}

local PIECE_CELLS = 2 ^ 20 -- with the seed, this decides every row, so it must not change
local PREFIX = "generated:"

-- A number that is this near a whole one could have another floor if vectors computed it. It is a
-- hundred times their greatest error. Tests raise it.
generate.TIE_MARGIN = 1e-10

generate.KINDS = { "waveform", "multiplexer", "poker", "friedman" }

---@type ea.Option[]
-- stylua: ignore
generate.OPTIONS = {
  { "rows", "integer", default = 10000, min = 1, max = 2e9, help = "how many" },
  { "noise", "integer", min = 0, max = 1e5, help = "attributes that tell nothing" },
  { "address", "integer", min = 1, max = 16, help = "multiplexer: its address bits (default: 4)" },
}

local OPTIONS = {
  { "seed", "integer", min = 0, help = "of the rows (default: --seed)" },
  data.SHARE,
  unpack(generate.OPTIONS),
}

---@class ea.GenerateOptions
---@field rows? integer 10,000 if not given
---@field noise? integer attributes that tell nothing: 19 for waveform, 5 for friedman, or none
---@field address? integer the multiplexer's address bits: 4
---@field seed? integer
---@field share? boolean as for `ea.load`

---@class ea.Generator
---@field columns ea.Attribute[] the target last
---@field fill fun(i: integer, rows: number[][], ties: integer[]) a nominal cell is a value's number
---@field counts_ties? boolean `fill` gives `ties[i]` how many cells are within TIE_MARGIN

---@param columns ea.Attribute[]
---@param stem string
---@param count integer
---@param values? string[]
local function add_columns(columns, stem, count, values)
  for k = 1, count do
    columns[#columns + 1] = { name = stem .. k, values = values }
  end
end

---@type table<string, fun(settings: table<string, any>): ea.Generator>
local kinds = {}

---Breiman, Friedman, Olshen and Stone (1984): each class mixes two of three triangular waves.
function kinds.waveform(settings)
  local noise, columns = settings.noise or 19, {}
  add_columns(columns, "x", 21)
  add_columns(columns, "noise", noise)
  columns[#columns + 1] = { name = "class", values = { "0", "1", "2" } }
  local most_offset = 0.5 - generate.TIE_MARGIN
  local function fill(i, rows, ties)
    local class, share, tied = math.random(3), math.random(), 0
    local first, second = class == 3 and 15 or 7, class == 1 and 15 or 11
    for j = 1, 21 + noise do
      local wave = share * math.max(6 - math.abs(j - first), 0)
        + (1 - share) * math.max(6 - math.abs(j - second), 0)
      local scaled = 100 * (wave + normal()) + 0.5
      local whole = math.floor(scaled)
      rows[i][j] = whole / 100
      tied = tied + (math.abs(scaled - whole - 0.5) > most_offset and 1 or 0)
    end
    rows[i][22 + noise], ties[i] = class, tied
  end
  return { columns = columns, fill = fill, counts_ties = true }
end

---The class is the data bit that the address names, from 0, with its highest bit first.
function kinds.multiplexer(settings)
  local address, noise, columns, bit = settings.address or 4, settings.noise or 0, {}, { "0", "1" }
  add_columns(columns, "address", address, bit)
  add_columns(columns, "data", 2 ^ address, bit)
  add_columns(columns, "noise", noise, bit)
  local bits = #columns
  columns[bits + 1] = { name = "class", values = bit }
  local function fill(i, rows)
    local named, class = 0, 1
    for j = 1, bits do
      local cell = math.random(2)
      if j <= address then named = 2 * named + cell - 1 end
      if j == address + 1 + named then class = cell end
      rows[i][j] = cell
    end
    rows[i][bits + 1] = class
  end
  return { columns = columns, fill = fill }
end

-- The hands are numbered, so that sorting their names orders them from weakest to strongest.
-- stylua: ignore
local HANDS = {
  "0-nothing", "1-pair", "2-two-pairs", "3-three", "4-straight", "5-flush", "6-full-house",
  "7-four", "8-straight-flush", "9-royal-flush",
}

---@param ranks integer[] five, with 1 for an ace
---@param flush boolean
---@return integer # its number in HANDS
local function hand_of(ranks, flush)
  local pairs_of_cards, least, most, least_above_ace = 0, 13, 1, 13
  for a = 1, 5 do
    least, most = math.min(least, ranks[a]), math.max(most, ranks[a])
    if ranks[a] > 1 then least_above_ace = math.min(least_above_ace, ranks[a]) end
    for b = 1, a - 1 do
      if ranks[a] == ranks[b] then pairs_of_cards = pairs_of_cards + 1 end
    end
  end
  if pairs_of_cards > 3 then return pairs_of_cards == 4 and 7 or 8 end
  if pairs_of_cards > 0 then return 1 + pairs_of_cards end
  local royal = least_above_ace == 10
  if royal or most - least == 4 then return flush and (royal and 10 or 9) or 5 end
  return flush and 6 or 1
end

---Five cards from one pack, in the order in which they were dealt.
function kinds.poker(settings)
  local noise, columns = settings.noise or 0, {}
  for k = 1, 5 do
    columns[2 * k - 1] =
      { name = "suit" .. k, values = { "clubs", "diamonds", "hearts", "spades" } }
    columns[2 * k] = { name = "rank" .. k }
  end
  add_columns(columns, "noise", noise)
  columns[#columns + 1] = { name = "class", values = HANDS }
  local function fill(i, rows)
    local cards, ranks, flush = { 0, 0, 0, 0, 0 }, { 0, 0, 0, 0, 0 }, true
    for k = 1, 5 do
      repeat
        local fresh = true
        cards[k] = math.random(0, 51)
        for earlier = 1, k - 1 do
          if cards[earlier] == cards[k] then fresh = false end
        end
      until fresh
      ranks[k] = math.floor(cards[k] / 4) + 1
      if cards[k] % 4 ~= cards[1] % 4 then flush = false end
      rows[i][2 * k - 1], rows[i][2 * k] = cards[k] % 4 + 1, ranks[k]
    end
    for j = 11, 10 + noise do
      rows[i][j] = math.random(13)
    end
    rows[i][11 + noise] = hand_of(ranks, flush)
  end
  return { columns = columns, fill = fill }
end

---Friedman (1991): a numeric target with an interaction, a parabola, two trends and normal noise.
function kinds.friedman(settings)
  local noise, columns = settings.noise or 5, {}
  add_columns(columns, "x", 5)
  add_columns(columns, "noise", noise)
  columns[#columns + 1] = { name = "y" }
  local function fill(i, rows)
    for j = 1, 5 + noise do
      rows[i][j] = math.random(0, 1000) / 1000
    end
    local y = 10 * math.sin(math.pi * rows[i][1] * rows[i][2])
      + 20 * (rows[i][3] - 0.5) ^ 2
      + 10 * rows[i][4]
      + 5 * rows[i][5]
    rows[i][6 + noise] = math.floor(1000 * (y + normal()) + 0.5) / 1000
  end
  return { columns = columns, fill = fill }
end

---Vectors are several times quicker. The rare piece in which their last digits could matter is made
---again without them, so that a seed gives the same rows on every processor.
---@param fill function
---@param seed integer
---@param piece ea.Array
---@return fun(number: integer)
local function in_vectors(fill, seed, piece)
  local ties = array.new({ rows = piece.rows, type = "integer", device = device.resolve("cpu", 0) })
  local quickly, exactly = kernel.numbered(fill, seed, true, piece, ties), nil
  return function(number)
    quickly(number)
    if ties:max() == 0 then return end
    exactly = exactly or kernel.numbered(fill, seed, false, piece, ties)
    exactly(number)
  end
end

---A table's rows in pieces, each of which can be made without those before it.
---@param kind string
---@param settings table<string, any>
---@return ea.Attribute[] columns
---@return ea.Array piece
---@return fun(number: integer) make fills it with that piece, from 1
function generate.pieces(kind, settings)
  if settings.address and kind ~= "multiplexer" then
    errors.fail("generate: address is for multiplexer, not %s", kind)
  end
  local generator = kinds[kind](settings)
  local width = #generator.columns
  local piece = array.new({
    rows = math.ceil(PIECE_CELLS / width),
    columns = width,
    device = device.resolve("cpu", 0),
  })
  local seed = settings.seed or context.seed
  local make = generator.counts_ties and in_vectors(generator.fill, seed, piece)
    or kernel.numbered(generator.fill, seed, false, piece)
  return generator.columns, piece, make
end

---Generates a data set. With the same seed, a smaller table is the start of a larger one.
---@param kind "waveform"|"multiplexer"|"poker"|"friedman"
---@param options? ea.GenerateOptions
---@return ea.Data
function generate.table(kind, options)
  schema.argument({ "kind", generate.KINDS }, kind, "generate")
  local settings = schema.apply(OPTIONS, options, "generate")
  local columns, piece, make = generate.pieces(kind, settings)
  local shared = data.wants_sharing(settings.share, 5 * settings.rows * #columns)
  local before, own = 0, settings.rows
  if shared then
    cluster.check_alike({ kind, settings, settings.seed or context.seed }, "generate")
    before, own = cluster.share(settings.rows)
  end
  local handle = core.generate_table(columns, own, function()
    local number, skipped = math.floor(before / piece.rows) + 1, before % piece.rows
    make(number)
    before = number * piece.rows
    return object.state(piece, array.class, "generate").handle, skipped + 1
  end, context.threads)
  piece:free()
  return data.wrap(handle, nil, shared)
end

---Makes the table that a path such as `generated:waveform,rows=1e6,seed=2` stands for.
---@param path string
---@param share? boolean
---@return ea.Data? # nothing for any other path
function generate.named(path, share)
  local kind, rest = path:match("^" .. PREFIX .. "([^,]*)(.*)$")
  if not kind then return nil end
  local settings = { share = share, seed = 1 }
  for item in rest:gmatch(",([^,]*)") do
    local name, written = item:match("^([^=]*)=?(.*)$")
    local option = schema.find(OPTIONS, name)
    if not option then
      errors.fail("%s: expected rows, noise, address or seed, got %s", path, text.show(name))
    end
    local value, problem = schema.read(option --[[@as ea.Option]], written)
    if problem then errors.fail("%s: %s: %s", path, name, problem) end
    settings[name] = value
  end
  return generate.table(kind, settings)
end

return generate
