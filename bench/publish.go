package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	chunk   = 5000 // rows in a bulk transaction
	writers = 8
)

// publisher prepares, untimed, a function that publishes the trial's notifications.
type publisher func(*trial) (publish func() error, err error)

// each shares the numbers below n among that many workers.
func (t *trial) each(workers, n int, work func(int) error) error {
	return t.shareOut(workers, n, func(next func() (int, bool)) error {
		for i, ok := next(); ok; i, ok = next() {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachRange shares the trial's ids among that many workers, in ranges of the given length.
func (t *trial) eachRange(workers, length int, work func(from, to int) error) error {
	return t.each(workers, (t.size+length-1)/length, func(i int) error { return work(i*length, min((i+1)*length, t.size)) })
}

func inChunks(t *trial) (func() error, error) {
	return func() error { return t.eachRange(1, chunk, t.system.insertMany) }, nil
}

func inTwenties(t *trial) (func() error, error) {
	return func() error { return t.eachRange(writers, 20, t.system.insertMany) }, nil
}

func rowByRow(t *trial) (func() error, error) {
	return func() error { return t.each(writers, t.size, func(seq int) error { return t.system.insert(nil, seq) }) }, nil
}

func insertSelect(t *trial) (func() error, error) {
	return func() error {
		_, err := t.db.Exec(t.ctx, `INSERT INTO bench.`+firstClass+` (Seq, OrderId, CustomerName, Total)
			SELECT seq, 1000 + seq % 1000000, 'Customer ' || seq, (100 + seq % 50000) / 100.0 FROM generate_series(0, $1::int - 1) seq`, t.size)
		return err
	}, nil
}

func (t *trial) jsonLines(from, to int) (lines []byte) {
	for seq := from; seq < to; seq++ {
		lines = append(t.payload.appendJSON(lines, seq), '\n')
	}
	return lines
}

func (t *trial) csvFile() ([]byte, error) {
	records := make([][]string, t.size+1)
	for _, f := range t.payload.fields {
		records[0] = append(records[0], f.name)
		for seq := range t.size {
			records[seq+1] = append(records[seq+1], fmt.Sprint(f.value(seq)))
		}
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(records)
	return text.Bytes(), err
}

func sendCommand(extension string) publisher {
	return func(t *trial) (_ func() error, err error) {
		var rows []byte
		if extension == "csv" {
			rows, err = t.csvFile()
		} else {
			rows = t.jsonLines(0, t.size)
		}
		path := filepath.Join(t.dir, "rows."+extension)
		return func() error {
			_, err := t.command("send", "Bench."+firstClass, path)
			return err
		}, errors.Join(err, os.WriteFile(path, rows, 0o600))
	}
}

func overHTTP(perRequest, clients int) publisher {
	return func(t *trial) (func() error, error) {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		address := free.Addr().String()
		var token string
		if t.side != ours {
			t.servePlain(free)
		} else if err = errors.Join(free.Close(), t.startNodes("--listen", address)); err == nil {
			token, err = t.command("token", "create", "bench")
		}
		client := &fasthttp.HostClient{Addr: address, ReadTimeout: time.Minute}
		t.onClose(client.CloseIdleConnections)
		return func() error {
			return t.eachRange(clients, perRequest, func(from, to int) error { return t.post(client, token, from, to) })
		}, err
	}
}

// post publishes over HTTP, and waits when it is told to.
func (t *trial) post(client *fasthttp.HostClient, token string, from, to int) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.SetRequestURI("http://" + client.Addr + "/v1/applications/Bench/classes/" + firstClass + "/notifications")
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.SetContentType("application/json")
	if to-from > 1 {
		request.Header.SetContentType("application/x-ndjson")
	}
	request.SetBodyRaw(t.jsonLines(from, to))
	for {
		if err := client.Do(request, response); err != nil || response.StatusCode() == fasthttp.StatusAccepted {
			return err
		}
		if status := response.StatusCode(); status != fasthttp.StatusTooManyRequests && status != fasthttp.StatusServiceUnavailable {
			return fmt.Errorf("publishing got %d: %s", status, response.Body())
		}
		wait := time.Second
		if ms, err := strconv.Atoi(string(response.Header.Peek("Retry-After-Ms"))); err == nil {
			wait = time.Duration(ms) * time.Millisecond
		}
		if err := t.sleep(wait); err != nil {
			return err
		}
	}
}
