package main

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"slices"
)

const chartStyle = `<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.strong { font-weight: 600 } .note { fill: #59636e }
.ours { fill: #0969da } .river { fill: #afb8c1 }
</style>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
<text x="16" y="26" class="strong">Notifications a second, published and delivered</text>
<text x="16" y="44" class="note">Each pair of bars has its own scale.</text>
<rect x="540" y="16" width="12" height="12" class="ours"/><text x="558" y="26">Distributor</text>
<rect x="648" y="16" width="12" height="12" class="river"/><text x="666" y="26">River</text>
`

// drawChart draws a pair of bars for each rate of the table that both sides have.
func drawChart(path string, plan []*result) error {
	const width, top, rowHeight, left, longest = 720, 64, 50, 270, 310
	compared := slices.DeleteFunc(slices.Clone(plan), func(r *result) bool {
		return r.group == sweep || math.IsNaN(r.median(ours, rateFigure)+r.median(rival, rateFigure))
	})
	if len(compared) == 0 {
		return errors.New("the chart needs a rate from both ours and river")
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`+
		"\n<title>Distributor and River, in notifications a second</title>\n%[3]s", width, top+rowHeight*len(compared), chartStyle)
	for i, r := range compared {
		y := top + i*rowHeight
		our, their := r.median(ours, rateFigure), r.median(rival, rateFigure)
		fmt.Fprintf(&svg, `<text x="16" y="%d">%s</text>`+"\n", y+22, html.EscapeString(r.title))
		for j, s := range withRiver {
			rate := r.median(s, rateFigure)
			length := longest * rate / max(our, their)
			fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="16" class="%s"/><text x="%.1f" y="%d">%s</text>`+"\n",
				left, y+j*18, length, s, left+length+6, y+j*18+13, number(rate))
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end" class="strong">%.1f×</text>`+"\n", width-16, y+22, our/their)
	}
	svg.WriteString("</svg>\n")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
