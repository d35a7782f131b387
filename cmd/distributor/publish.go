package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"distributor/internal/publish"
)

type publishCommands struct {
	Send     sendCommand     `cmd:"" help:"Publish the rows of a CSV, JSON or JSON Lines file, all or nothing."`
	Token    tokenCommands   `cmd:"" help:"Manage the tokens of the HTTP API and the console."`
	Throttle throttleCommand `cmd:"" help:"Show throttling, or override it on every node."`
}

// fileFlags settle what a file of rows does not say about itself.
type fileFlags struct {
	Encoding  string   `placeholder:"NAME" help:"The file's encoding, such as windows-1252. Default: UTF-8, or what a byte order mark says."`
	Separator string   `placeholder:"CHAR" help:"The CSV separator. Default: the comma, semicolon, tab or bar in the header."`
	Decimal   string   `placeholder:"point|comma" enum:",point,comma" default:"" help:"The decimal mark, for numbers such as 1,234."`
	DateOrder string   `placeholder:"dmy|mdy|ymd" enum:",dmy,mdy,ymd" default:"" help:"The order of dates such as 01/02/2027."`
	TimeZone  string   `placeholder:"ZONE" help:"The zone of times that name none, such as Europe/Paris. Default: UTC."`
	Ignore    []string `placeholder:"COLUMN" sep:"none" help:"Leave out a column of the file. May be repeated."`
}

func (f *fileFlags) options() (publish.FileOptions, error) {
	options := publish.FileOptions{Encoding: f.Encoding, Decimal: f.Decimal, DateOrder: f.DateOrder, Ignore: f.Ignore}
	switch {
	case f.Separator == "tab" || f.Separator == `\t`:
		options.Separator = '\t'
	case utf8.RuneCountInString(f.Separator) > 1 || strings.ContainsAny(f.Separator, "\"\r\n"):
		return options, errors.New("--separator takes one character other than a quotation mark, or the word tab")
	case f.Separator != "":
		options.Separator, _ = utf8.DecodeRuneInString(f.Separator)
	}
	var err error
	if options.TimeZone, err = time.LoadLocation(f.TimeZone); err != nil {
		return options, fmt.Errorf("--time-zone %q is not a time zone; write it like Europe/Paris", f.TimeZone)
	}
	return options, nil
}

type sendCommand struct {
	Class string    `arg:"" name:"App.Class" help:"The application and its class."`
	File  string    `arg:"" help:"The file, or - for standard input."`
	Flags fileFlags `embed:""`
}

// openInput opens a file, or standard input for "-", and names it for errors.
func openInput(path string) (file *os.File, name string, err error) {
	if path == "-" {
		return os.Stdin, "standard input", nil
	}
	file, err = os.Open(path)
	return file, path, err
}

func (c *sendCommand) Run(ctx context.Context, db *database) error {
	dot := strings.LastIndex(c.Class, ".")
	if dot < 0 {
		return fmt.Errorf("%q does not name an application and a class; write it like Shop.OrderShipped", c.Class)
	}
	options, err := c.Flags.options()
	if err != nil {
		return err
	}
	file, name, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	pool, err := db.connect(ctx)
	if err != nil {
		return err
	}
	table, err := publish.FindClass(ctx, pool, c.Class[:dot], c.Class[dot+1:])
	if err != nil {
		return err
	}

	input, erase := withProgress(file)
	sent, err := publish.SendFile(ctx, pool, table, input, options)
	erase()
	if _, refused := errors.AsType[*publish.InputError](err); refused {
		return fmt.Errorf("nothing was published: %s: %w", name, err)
	} else if err != nil {
		return fmt.Errorf("sending %s: %w", name, err)
	}
	fmt.Printf("Published %d %s to %s.%s", sent.Stored, english.PluralWord(int(sent.Stored), "notification", ""), table.Application, table.Class)
	if sent.Repeated > 0 {
		fmt.Printf(", and skipped %d whose IdempotencyKey was already taken", sent.Repeated)
	}
	fmt.Println(".")
	return nil
}

// withProgress shows on a terminal how much of a file has been read.
func withProgress(file *os.File) (input io.Reader, erase func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) || term.IsTerminal(int(file.Fd())) {
		return file, func() {}
	}
	size := int64(-1)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	bar := progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("Publishing"), progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	return io.TeeReader(file, bar), func() { _ = bar.Finish() }
}
