// Command bench measures the built distributor binary beside River, on one
// PostgreSQL server with fsync on. Run it in this folder, on Linux:
//
//	go run .                        the table and the sweep
//	go run . -long                  also 10 million rows and the ten-minute soak
//	go run . -workloads webhook,mail -chart ../docs/speed.svg
//	go run . -workloads file -sides ours -runs 1 -env GODEBUG=gctrace=1 -v
//
// Every run gets a new database, new workers and a new receiver, each in its own
// process. The sides take turns, and each figure is the median of its runs. A
// rate runs from the first publish until the last outcome is committed, and
// counts only if the receiver got every id. The ceiling is the same sends from a
// bare loop with no database. Storing alone, the side plain, is the same publisher
// writing to an ordinary table, with no trigger, node or send.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"

	"distributor/internal/localpg"
)

type options struct {
	workloads, sides        string
	long, list, verbose     bool
	runs, size, connections int
	scale                   float64
	timeout                 time.Duration
	binary, chart           string
	env                     []string
	settings                map[string]string
}

func parseFlags() options {
	o := options{settings: map[string]string{}}
	flag.StringVar(&o.workloads, "workloads", "table,sweep", "comma-separated workloads or groups; see -list")
	flag.BoolVar(&o.long, "long", false, "add the group long: 10 million rows, and the old-snapshot soak")
	flag.BoolVar(&o.list, "list", false, "list the workloads")
	flag.StringVar(&o.sides, "sides", "ours,river,ceiling,plain", "comma-separated sides to run")
	flag.IntVar(&o.runs, "runs", 3, "runs of each side")
	flag.Float64Var(&o.scale, "scale", 1, "multiply each workload's size")
	flag.IntVar(&o.size, "size", 0, "replace each workload's size")
	flag.IntVar(&o.connections, "connections", 0, "replace each workload's number of connections, on every side")
	flag.DurationVar(&o.timeout, "timeout", 20*time.Minute, "give up on a run after this long")
	flag.StringVar(&o.binary, "binary", "", "use this distributor binary instead of building one")
	flag.StringVar(&o.chart, "chart", "", "draw the comparison with River to this SVG `file`")
	flag.BoolVar(&o.verbose, "v", false, "show the workers' logs and each run's figures")
	flag.Func("env", "add `NAME=value` to the node's environment (repeatable)", func(pair string) error {
		o.env = append(o.env, pair)
		return nil
	})
	flag.Func("pg", "set PostgreSQL's `name=value` (repeatable)", func(pair string) error {
		name, value, _ := strings.Cut(pair, "=")
		o.settings[name] = value
		return nil
	})
	flag.Parse()
	return o
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	isRole, err := playRole(ctx)
	if !isRole {
		err = run(ctx, parseFlags())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	if o.list {
		printWorkloads(os.Stdout)
		return nil
	}
	plan, err := makePlan(o)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "distributor-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if sides := strings.Split(o.sides, ","); o.binary == "" && (slices.Contains(sides, string(ours)) || slices.Contains(sides, string(plain))) {
		fmt.Fprintln(os.Stderr, "Building ../cmd/distributor")
		o.binary = filepath.Join(dir, "distributor")
		if output, err := exec.CommandContext(ctx, "go", "-C", "..", "build", "-o", o.binary, "./cmd/distributor").CombinedOutput(); err != nil {
			return fmt.Errorf("building the binary (run this in bench/): %w\n%s", err, output)
		}
	}
	server, err := localpg.Start(ctx, localpg.Options{Settings: o.settings})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if err := printMachine(ctx, os.Stdout, server.URL(), o.runs); err != nil {
		return err
	}

	err = execute(ctx, o, plan, server.URL())
	printTable(os.Stdout, plan)
	printSweep(os.Stdout, plan)
	if o.chart != "" {
		err = errors.Join(err, drawChart(o.chart, plan))
	}
	return err
}

// makePlan returns an empty result for each chosen workload and size.
func makePlan(o options) ([]*result, error) {
	if o.runs < 1 || o.scale <= 0 || o.size < 0 || o.connections < 0 {
		return nil, errors.New("-runs, -scale, -size and -connections must be positive")
	}
	names, sides := strings.Split(o.workloads, ","), strings.Split(o.sides, ",")
	if o.long {
		names = append(names, string(long))
	}
	for _, name := range names {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return w.name == name || string(w.group) == name }) {
			return nil, fmt.Errorf("there is no workload %q; see -list", name)
		}
	}
	for _, name := range sides {
		if !slices.Contains(allSides, side(name)) {
			return nil, fmt.Errorf("there is no side %q; choose from %v", name, allSides)
		}
	}
	var plan []*result
	for _, w := range workloads {
		if !slices.Contains(names, w.name) && !slices.Contains(names, string(w.group)) {
			continue
		}
		w.sides = slices.DeleteFunc(slices.Clone(w.sides), func(s side) bool { return !slices.Contains(sides, string(s)) })
		w.size = max(2, int(float64(w.size)*o.scale))
		if o.size > 0 {
			w.size = o.size
		}
		if o.connections > 0 {
			w.connections = o.connections
		}
		plan = append(plan, newResult(w))
		if w.group == sweep {
			w.size *= 10
			plan = append(plan, newResult(w))
		}
	}
	return plan, nil
}

// execute fills in the plan. A side that fails has no figures, and stops no other.
func execute(ctx context.Context, o options, plan []*result, serverURL string) error {
	total := 0
	for _, r := range plan {
		total += o.runs * len(r.sides)
	}
	if total == 0 {
		return errors.New("none of those workloads has any of those sides")
	}
	bar := progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetVisibility(!o.verbose))
	var failures []error
	for _, r := range plan {
		for range o.runs {
			for _, s := range r.sides {
				label := fmt.Sprintf("%s, %s, %s", r.name, number(float64(r.size)), s)
				bar.Describe(fmt.Sprintf("%-40s", label))
				if !r.failed[s] {
					figures, err := runTrial(ctx, o, r.workload, s, serverURL)
					if ctx.Err() != nil {
						return errors.Join(append(failures, errors.New("interrupted"))...)
					}
					r.figures[s], r.failed[s] = append(r.figures[s], figures...), err != nil
					if err != nil {
						failures = append(failures, fmt.Errorf("%s: %w", label, err))
					}
					if o.verbose {
						fmt.Fprintln(os.Stderr, label, figures, err)
					}
				}
				_ = bar.Add(1) // Only the display can fail.
			}
		}
	}
	return errors.Join(failures...)
}
