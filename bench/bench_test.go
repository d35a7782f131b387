package main

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"distributor/adf"
	"distributor/internal/localpg"
)

func TestMain(m *testing.M) {
	if isRole, err := playRole(context.Background()); isRole {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A trial fails unless every id arrives, so this checks the senders and the receivers against each other.
func TestRiverAndTheBareLoopsDeliverEverything(t *testing.T) {
	o := options{
		workloads: "webhook,mail,relay,file,https,smtps,mail-long-text,http-single", sides: "river,ceiling",
		runs: 1, scale: 1, size: 20, timeout: time.Minute, verbose: true,
	}
	plan, err := makePlan(o)
	check(t, err)
	server, err := localpg.Temporary(t.Context())
	check(t, err)
	defer func() { check(t, server.Stop()) }()
	check(t, execute(t.Context(), o, plan, server.URL()))

	// Ten connections with a 20 ms round trip cannot pass 500 messages a second.
	relay := plan[slices.IndexFunc(plan, func(r *result) bool { return r.name == "relay" })]
	if rate := relay.median(ceiling, rateFigure); math.IsNaN(rate) || rate > 500 {
		t.Errorf("the distant relay took %v a second", rate)
	}
}

func TestARepeatDoesNotHideAMissingMessage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.jsonl")
	check(t, os.WriteFile(path, []byte(`[{"Seq":0},{"Seq":1}]`+"\n"+`{"Seq":1}`+"\n"+`{"Seq":3}`), 0o600))
	check(t, checkFile(path, 2))
	if err := checkFile(path, 4); err == nil || !strings.Contains(err.Error(), "message 2 ") {
		t.Errorf("got %v", err)
	}
}

func TestReportsUseMediansAndLeaveOutFailedSides(t *testing.T) {
	rates := func(values ...float64) (figures []figure) {
		for _, value := range values {
			figures = append(figures, figure{rateFigure, value})
		}
		return figures
	}
	plan, err := makePlan(options{workloads: "webhook,mail,relay", sides: "ours,river", runs: 3, scale: 1})
	check(t, err)
	for _, r := range plan {
		r.figures[ours], r.figures[rival] = rates(90_000, 1, 55_000), rates(10_000, 11_000, 9_000)
	}
	plan[2].failed[ours] = true

	var report bytes.Buffer
	printTable(&report, plan)
	for _, want := range []string{"55,000 10,000 5.5× - - 5× River met", "5.5× - - 6× River MISSED", "a second - 10,000 - - - 3.5× River"} {
		if !strings.Contains(strings.Join(strings.Fields(report.String()), " "), want) {
			t.Errorf("no %q in%s", want, &report)
		}
	}

	path := filepath.Join(t.TempDir(), "speed.svg")
	check(t, drawChart(path, plan))
	svg, err := os.ReadFile(path)
	check(t, err)
	var chart struct {
		Texts []string `xml:"text"`
	}
	check(t, xml.Unmarshal(svg, &chart))
	if !slices.Contains(chart.Texts, "5.5×") || slices.Contains(chart.Texts, plan[2].title) {
		t.Errorf("the chart says %q", chart.Texts)
	}
}

func TestEveryDefinitionLoads(t *testing.T) {
	for _, w := range workloads {
		if w.protocol == "" {
			continue
		}
		run := &trial{workload: w, dir: t.TempDir(), receiver: &receiver{addresses: []string{"127.0.0.1:1"}, caFile: "ca.pem"}}
		check(t, run.writeDefinition())
		if _, err := adf.Load(run.instanceFile(), adf.Options{}); err != nil {
			t.Errorf("%s: %v", w.name, err)
		}
	}
}
