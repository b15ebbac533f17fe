-- Writes a generated table as CSV, a piece at a time, so that its size needs no memory.
local ea = require("gpuea")
local generate = require("gpuea.data.generate")

local options = ea.options {
  about = "Writes a table of any size to standard output, as CSV.",
  words = { "kind" },
  { "kind", generate.KINDS, default = "waveform", help = "of table" },
  unpack(generate.OPTIONS),
}
local columns, piece, make = generate.pieces(options.kind, options)

---@param cells string[]
local function write_line(cells)
  local written, problem = io.stdout:write(table.concat(cells, ","), "\n")
  if not written then error("cannot write the table: " .. problem, 0) end
end

local cells, texts = {}, {}
for c, column in ipairs(columns) do
  cells[c] = column.name
end
write_line(cells)
for number = 1, math.ceil(options.rows / piece.rows) do
  make(number)
  local rows = piece:get() --[[@as number[][] ]]
  for i = 1, math.min(piece.rows, options.rows - (number - 1) * piece.rows) do
    for c, cell in ipairs(rows[i]) do
      texts[cell] = texts[cell] or ("%.14g"):format(cell + 0)
      cells[c] = (columns[c].values or texts)[cell]
    end
    write_line(cells)
  end
end
