package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
)

// result holds the figures of all the runs of a workload at one size.
type result struct {
	workload
	figures map[side][]figure
	failed  map[side]bool
}

func newResult(w workload) *result {
	return &result{w, map[side][]figure{}, map[side]bool{}}
}

// median is NaN for what was not measured, and for a side with any failed run.
func (r *result) median(s side, name string) float64 {
	var values []float64
	for _, f := range r.figures[s] {
		if f.name == name && !r.failed[s] {
			values = append(values, f.value)
		}
	}
	return median(values)
}

// figureNames lists what is worth a line: WAL only where it has a target.
func (r *result) figureNames() (names []string) {
	for _, s := range r.sides {
		for _, f := range r.figures[s] {
			if _, targeted := r.target(f.name); !slices.Contains(names, f.name) && (f.name != walFigure || targeted) {
				names = append(names, f.name)
			}
		}
	}
	return names
}

func (r *result) target(name string) (target, bool) {
	for _, t := range r.targets {
		if t.figure == name {
			return t, true
		}
	}
	return target{}, false
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is by nearest rank.
func percentile(values []float64, percent int) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*percent+99)/100-1]
}

func number(value float64) string {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return "-"
	case value >= 100:
		return humanize.Comma(int64(math.Round(value)))
	}
	return fmt.Sprintf("%.3g", value)
}

func times(ratio float64) string {
	if math.IsNaN(ratio) {
		return "-"
	}
	return number(ratio) + "×"
}

// printRows prints nothing if there are none.
func printRows(w io.Writer, header string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\n"+strings.ReplaceAll(header, "|", "\t"))
	for _, row := range rows {
		fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	_ = out.Flush()
}

func printWorkloads(w io.Writer) {
	var rows [][]string
	for _, l := range workloads {
		rows = append(rows, []string{l.name, string(l.group), number(float64(l.size)), fmt.Sprint(l.connections), l.title})
	}
	printRows(w, "Name|Group|Size|Connections|Workload", rows)
}

var cpuModel = regexp.MustCompile(`model name\s*: (.*)`)

func printMachine(ctx context.Context, w io.Writer, serverURL string, runs int) error {
	conn, err := pgx.Connect(ctx, serverURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var server string
	err = conn.QueryRow(ctx, `SELECT format('PostgreSQL %s, fsync %s, synchronous_commit %s',
		split_part(current_setting('server_version'), ' ', 1), current_setting('fsync'), current_setting('synchronous_commit'))`).Scan(&server)
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // Without it, the architecture will do.
	if match := cpuModel.FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	fmt.Fprintf(w, "%d cores of %s; %s; %s; medians of %d\n", runtime.NumCPU(), model, runtime.Version(), server, runs)
	return err
}

func printTable(w io.Writer, plan []*result) {
	var rows [][]string
	for _, r := range plan {
		if r.group == sweep {
			continue
		}
		title, size := r.title, number(float64(r.size))
		for _, name := range r.figureNames() {
			our, their := r.median(ours, name), r.median(rival, name)
			goal, targeted := r.target(name)
			verdict := ""
			if targeted && !math.IsNaN(our) && (!goal.needsRiver || !math.IsNaN(their)) {
				verdict = map[bool]string{true: "met", false: "MISSED"}[goal.met(our, their)]
			}
			rows = append(rows, []string{title, size, name, number(our), number(their), times(our / their), number(r.median(ceiling, name)),
				number(r.median(plain, name)), goal.text, verdict})
			title, size = "", ""
		}
	}
	printRows(w, "Workload|Size|Figure|Ours|River|Ratio|Ceiling|Storing alone|Target|", rows)
}

// printSweep ranks the paths by their distance from the ceiling at the larger size, worst first.
func printSweep(w io.Writer, plan []*result) {
	riverWebhooks := math.NaN()
	if i := slices.IndexFunc(plan, func(r *result) bool { return r.name == "webhook" }); i >= 0 {
		riverWebhooks = plan[i].median(rival, rateFigure)
	}
	distance := func(r *result) float64 { return r.median(ceiling, rateFigure) / r.median(ours, rateFigure) }
	pairs := slices.Collect(slices.Chunk(slices.DeleteFunc(slices.Clone(plan), func(r *result) bool { return r.group != sweep }), 2))
	slices.SortStableFunc(pairs, func(a, b []*result) int { return cmp.Compare(distance(b[1]), distance(a[1])) })

	var rates, lookups [][]string
	for _, pair := range pairs {
		small, large := pair[0], pair[1]
		size := number(float64(small.size))
		for _, name := range small.figureNames() {
			before, after := small.median(ours, name), large.median(ours, name)
			if name == rateFigure {
				rates = append(rates, []string{small.name, small.title, size, number(before), number(after), times(before / after),
					times(after / riverWebhooks), number(large.median(ceiling, name)), times(distance(large)), number(large.median(plain, name)),
					number(large.median(rival, name))})
			} else {
				lookups = append(lookups, []string{name, size, number(before), number(after), times(after / before)})
			}
		}
	}
	printRows(w, "Name|Path|Size|A second|At 10× size|Cost each|To River's webhooks|Ceiling|Distance|Storing alone|River", rates)
	printRows(w, "Diagnostic|Size|Time|At 10× size|Growth", lookups)
}
