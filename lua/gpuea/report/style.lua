-- The style sheet of reports. It is not escaped, so it must hold no "<" or "&".
return [[

:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2230; --faint: #5d6779; --rule: #e2e5eb;
  --well: #eef0f4; --first: 37 99 214; --second: 217 110 16;
  --third: 16 140 100; --fourth: 190 60 140; --fifth: 120 90 40; --sixth: 20 160 200;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #101319; --card: #191d26; --ink: #e4e8ef; --faint: #98a2b3; --rule: #2b313e;
    --well: #252b37; --first: 104 160 255; --second: 245 160 74;
    --third: 70 200 150; --fourth: 240 125 195; --fifth: 215 205 120; --sixth: 140 230 245;
  }
}
.first, .right { --colour: var(--first); }
.second, .wrong { --colour: var(--second); }
.third { --colour: var(--third); }
.fourth { --colour: var(--fourth); }
.fifth { --colour: var(--fifth); }
.sixth { --colour: var(--sixth); }
.plain { --colour: 128 136 152; }

* { box-sizing: border-box; }
body {
  max-width: 1040px; margin: 0 auto; padding: 32px 24px; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
  font-variant-numeric: tabular-nums; print-color-adjust: exact;
}
h1 { margin: 0 0 4px; font-size: 28px; line-height: 1.25; }
h2 { margin: 0 0 6px; font-size: 18px; }
h3 { margin: 0 0 4px; font-size: 14px; }
p { margin: 0 0 12px; }
code, pre { font: 13px/1.6 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
pre {
  max-height: 320px; margin: 0; padding: 12px 14px; overflow: auto; border-radius: 8px;
  background: var(--well); white-space: pre-wrap; user-select: all;
}
pre span, .rules code span { display: inline-block; }
section, .tiles div { border: 1px solid var(--rule); border-radius: 12px; background: var(--card); }
section { margin-top: 16px; padding: 20px 24px; }
summary { margin: 12px 0 6px; color: rgb(var(--first)); cursor: pointer; }
.brand { margin-bottom: 4px; color: rgb(var(--first)); font-size: 13px; font-weight: 600; }
.about { color: var(--faint); font-size: 14px; }
.warning {
  padding: 10px 14px; border-left: 3px solid rgb(var(--second)); border-radius: 4px;
  background: rgb(var(--second) / 0.12); font-size: 14px;
}

.tiles { display: flex; flex-wrap: wrap; gap: 12px; margin: 18px 0 0; }
.tiles div { flex: 1 1 auto; min-width: 140px; padding: 12px 16px; }
@media (min-width: 701px) { .tiles:has(div:nth-child(7)) div { flex-basis: 22%; } }
.tiles dt, .tiles dd { margin: 0; color: var(--faint); font-size: 13px; }
.tiles .figure { color: var(--ink); font-size: 24px; font-weight: 600; }

.scroll { max-height: 560px; overflow: auto; }
.scroll.tall { max-height: 800px; }
.scroll.whole { max-height: none; }
table { width: 100%; border-collapse: collapse; font-size: 14px; }
th, td { padding: 5px 8px; text-align: left; }
th, .headings { color: var(--faint); font-size: 12px; font-weight: 600; overflow-wrap: normal; }
thead th, .headings { position: sticky; top: 0; background: var(--card); }
tbody td { border-top: 1px solid var(--rule); }
td:first-child { min-width: 8ch; }
td:has(.bar) { width: 30%; }
td:has(.within) { width: 65%; }
.number { text-align: right; white-space: nowrap; }

.bar { display: flex; align-items: center; gap: 6px; font-size: 12px; white-space: nowrap; }
.bar svg { flex: 1; width: 20px; height: 8px; border-radius: 2px; background: var(--well); }
.bar rect, .dots, .heat rect { fill: rgb(var(--colour)); }
.bar span { min-width: 7ch; }
.signed svg { overflow: visible; }
.signed line { stroke: var(--ink); stroke-width: 1.5; }
.signed .zero { stroke: var(--faint); stroke-width: 1; }
#permutation_importance td:has(.bar) { width: 55%; }
#permutation_importance .bar span { min-width: 14ch; }
.key { color: var(--faint); font-size: 12px; font-weight: 400; white-space: nowrap; }
.key::before {
  content: ""; display: inline-block; width: 14px; height: 3px; margin-right: 6px;
  border-radius: 2px; background: rgb(var(--colour)); vertical-align: middle;
}
.key.band::before { height: 8px; }
figure .key.band::before, path.band { opacity: 0.2; }
figure .key.deep::before, path.deep { opacity: 0.42; }

.rules { margin: 0; padding: 0; list-style: none; }
.rules li, .headings {
  display: grid; grid-template-columns: 3.5ch minmax(0, 1fr) 160px 160px; gap: 2px 10px;
  align-items: center; padding: 7px 0;
}
.rules li { border-top: 1px solid var(--rule); break-inside: avoid; }
.rules i { color: var(--faint); font-style: normal; }
.rules b { padding: 1px 6px; border-radius: 4px; background: rgb(var(--first) / 0.14); }
.rules code span { white-space: pre-wrap; }
.scorecard code { display: flex; align-items: start; gap: 3px 10px; }
.scorecard code.several { flex-direction: column; }
.scorecard b { padding: 0 6px; background: rgb(var(--colour) / 0.16); }
.scorecard .signed span { min-width: 0; }
.weights { display: flex; flex: none; flex-wrap: wrap; gap: 3px 6px; min-width: 9ch; }
.several b { font-weight: 400; }
.formula { margin: 12px 0 6px; }
.place { color: var(--faint); font-size: 12px; white-space: nowrap; }
.keys { grid-column: 1 / 3; }
.keys .key { margin-right: 14px; }

.matrix { width: auto; border-collapse: separate; border-spacing: 2px; }
.matrix td { min-width: 72px; padding: 9px 8px; border: 0; text-align: center; }
.matrix tbody td { border-radius: 4px; white-space: nowrap; }
.matrix thead td {
  padding: 5px 8px; color: var(--faint); font-size: 12px; text-align: right;
  vertical-align: bottom; overflow-wrap: normal;
}
.matrix thead th { position: static; text-align: center; vertical-align: bottom; }
.matrix tbody th { position: sticky; left: 0; background: var(--card); text-align: right; }
.matrix th span {
  display: inline-block; max-width: min(150px, 24vw); overflow: hidden; text-overflow: ellipsis;
  white-space: nowrap; vertical-align: bottom;
}
.matrix .right, .matrix .wrong { background: rgb(var(--colour) / calc(var(--shade) * 0.55)); }
.matrix .none { background: var(--well); color: var(--faint); }
.crowded td { min-width: 36px; padding: 6px 4px; font-size: 12px; }
.crowded thead span { max-height: 120px; writing-mode: vertical-rl; rotate: 180deg; }
.heat { width: 100%; background: var(--well); shape-rendering: crispEdges; }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 8px 28px; }
.pair .scroll { max-height: 470px; }
.pair figure { margin: 0; }

figure { margin: 12px 0 8px; break-inside: avoid; }
figcaption { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 14px; }
figcaption .title { margin-right: auto; font-size: 13px; font-weight: 600; }
.plot { padding: 16px 14px 0; color: var(--faint); font-size: 12px; }
.plot svg { display: block; overflow: visible; }
.plot [role] { width: 100%; height: 240px; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(240px, 1fr)); gap: 0 8px; }
.charts figure { min-width: 0; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; }
.legend .key { white-space: normal; }
.cloud circle { opacity: 0.45; }
.across { margin-top: 24px; text-align: center; }
.axes line { stroke: var(--rule); shape-rendering: crispEdges; }
.axes text { fill: currentColor; text-anchor: middle; }
.axes .y { text-anchor: end; }
path.line {
  fill: none; stroke: rgb(var(--colour)); stroke-width: 2; stroke-linejoin: round;
  vector-effect: non-scaling-stroke;
}
path.plain { stroke-width: 1; stroke-dasharray: 4 4; }
path.band { fill: rgb(var(--colour)); }
.front .plot [role] { height: min(420px, 75vw); }
.key.dot::before { width: 8px; height: 8px; border-radius: 50%; }
.dots.knee { stroke: var(--card); stroke-width: 2; }
circle:has(title):hover { stroke: var(--ink); stroke-width: 2; }
tr:has(.knee) { background: rgb(var(--second) / 0.14); }
#front-points :is(td, th) { padding-inline: 8px; white-space: nowrap; }
#formula { font-size: 16px; }
#formulas td:last-child { width: 70%; min-width: 36ch; padding-left: 20px; }
#formulas th:last-child { padding-left: 20px; }
#formulas td:first-child { min-width: 0; }
#knee-values { margin-bottom: 16px; }
#knee-values td:last-child { width: 50%; }
#knee-values .slider { width: 100%; fill: rgb(var(--second)); }
#constraint-values td { overflow-wrap: normal; white-space: nowrap; }
.parallel { display: flex; gap: 8px; color: var(--faint); font-size: 12px; }
.ends div { display: grid; align-content: center; height: 88px; white-space: nowrap; }
.ends:first-child { max-width: 28%; text-align: right; }
.ends b { overflow: hidden; color: var(--ink); text-overflow: ellipsis; }
.lines { position: relative; flex: 1; margin: 44px 0; }
.lines svg { position: absolute; width: 100%; height: 100%; overflow: visible; }
.lines line { stroke: var(--faint); }
.lines path.line { stroke-width: 1; stroke-dasharray: none; opacity: 0.35; }
.lines path.knee, .lines path.line:hover { stroke-width: 3; opacity: 1; }
.within { display: flex; align-items: center; gap: 8px; color: var(--faint); font-size: 12px; }
.within span { min-width: 6ch; white-space: nowrap; }
.within span:first-child { text-align: right; }
.slider { flex: 1; width: 30px; height: 12px; overflow: visible; fill: rgb(var(--first)); }
.slider line { stroke: var(--rule); stroke-width: 4; stroke-linecap: round; }
.map { display: block; width: 100%; max-height: min(720px, 90vh); overflow: visible; }
.map circle { fill: var(--ink); }
.map .start { fill: rgb(var(--second)); stroke: var(--card); stroke-width: 2; }
.map text {
  fill: var(--faint); stroke: var(--card); stroke-width: 4; paint-order: stroke; font-size: 16px;
  text-anchor: middle;
}
.map path.line:has(title):hover { stroke-width: 4; }
#routes { margin-top: 12px; }
#routes td:first-child { width: 10ch; }
.cells {
  display: grid; grid-template-columns: repeat(auto-fill, minmax(44px, 1fr)); gap: 3px;
  margin: 0; padding: 0; list-style: none; text-align: center; white-space: nowrap;
}
.cells li { overflow: hidden; border-radius: 4px; background: var(--well); }
.cells i, .cells b { display: block; }
.cells i { color: var(--faint); font-size: 11px; font-style: normal; }
.bits { grid-template-columns: repeat(auto-fill, minmax(32px, 1fr)); }
.bits i, .bits b { font-size: 11px; line-height: 22px; }
.bits b { background: rgb(var(--first)); color: var(--card); }

@media (max-width: 700px) {
  body { padding: 20px 10px; }
  h1 { font-size: 22px; }
  section { padding: 14px 12px; }
  th, td { padding: 5px 4px; }
  .tiles { gap: 8px; }
  .tiles div { flex-basis: 40%; padding: 10px 12px; }
  .tiles .figure { font-size: 20px; }
  .pair { grid-template-columns: minmax(0, 1fr); }
  .rules li, .headings { grid-template-columns: 24px 1fr 1fr; gap: 4px 6px; }
  .rules code, .keys { grid-column: 2 / 4; }
  .coverage, .keys + span { grid-column: 2; }
  .matrix td { min-width: 36px; }
  .weights { min-width: 5ch; }
  #conversion td, #conversion th { min-width: 0; padding: 5px 2px; font-size: 10px; }
  .plot [role] { height: 200px; }
  .map text { font-size: 26px; }
  .within { gap: 5px; }
  .within span { min-width: 0; }
}
@media print { .scroll, .scroll.tall, pre { max-height: none; } }
]]
