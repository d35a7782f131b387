package smtp

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

const (
	// encodedLine is the longest line of quoted-printable or base64 (RFC 2045).
	encodedLine = 76
	// boundaryPrefix begins every boundary. Neither encoding can produce it.
	boundaryPrefix = "=_"
)

// appendText adds a text part. It leaves the text as it is, apart from line
// ends, when the wire can carry it so. A part that ends the mail must end its
// last line. The result says whether eight-bit bytes were written.
func appendText(out []byte, mediaType string, text []byte, allowEightBit, endsMail bool) (_ []byte, eightBit bool) {
	out = appendAll(out, "Content-Type: ", mediaType, "; charset=utf-8\r\nContent-Transfer-Encoding: ")
	unended := endsMail && len(text) > 0 && text[len(text)-1] != '\n'
	eightBit = hasEightBit(text)
	if !unended && (!eightBit || allowEightBit && utf8.Valid(text)) && bytes.IndexByte(text, 0) < 0 &&
		(endsMail || !bytes.Contains(text, []byte("--"+boundaryPrefix))) {
		encoding := "7bit\r\n\r\n"
		if eightBit {
			encoding = "8bit\r\n\r\n"
		}
		if plain, ok := appendLines(append(out, encoding...), text); ok {
			return plain, eightBit
		}
	}
	out = appendQuotedPrintable(append(out, "quoted-printable\r\n\r\n"...), text)
	if unended {
		out = append(out, "=\r\n"...)
	}
	return out, false
}

func hasEightBit(text []byte) bool {
	var bits uint64
	for ; len(text) >= 8; text = text[8:] {
		bits |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		bits |= uint64(c)
	}
	return bits&0x8080808080808080 != 0
}

// cutLine divides text at its first LF or CRLF.
func cutLine(text []byte) (line, rest []byte, ended bool) {
	i := bytes.IndexByte(text, '\n')
	if i < 0 {
		return text, nil, false
	}
	if i > 0 && text[i-1] == '\r' {
		return text[:i-1], text[i+1:], true
	}
	return text[:i], text[i+1:], true
}

// appendLines ends lines with CRLF. It fails on a bare CR, or on a line that
// is too long once a dot is stuffed into it.
func appendLines(out, text []byte) ([]byte, bool) {
	hasCR := bytes.IndexByte(text, '\r') >= 0
	for len(text) > 0 {
		line, rest, ended := cutLine(text)
		if len(line) >= maxLine || hasCR && bytes.IndexByte(line, '\r') >= 0 {
			return nil, false
		}
		if out, text = append(out, line...), rest; ended {
			out = append(out, "\r\n"...)
		}
	}
	return out, true
}

// appendQuotedPrintable encodes text (RFC 2045 §6.7). Unlike package
// mime/quotedprintable, it keeps a bare CR, and it copies runs of plain bytes.
func appendQuotedPrintable(out, text []byte) []byte {
	const width = encodedLine - len("=")
	for len(text) > 0 {
		line, rest, ended := cutLine(text)
		for room := width; len(line) > 0; {
			n := 0
			for _, c := range line[:min(room, len(line))] {
				if c-' ' > '~'-' ' || c == '=' {
					break
				}
				n++
			}
			if n == len(line) && line[n-1] == ' ' {
				n-- // a space at the end of a line would be dropped
			}
			switch {
			case n > 0:
				out, line, room = append(out, line[:n]...), line[n:], room-n
			case room >= 3:
				out, line, room = appendHex(out, '=', line[0]), line[1:], room-3
			default:
				out, room = append(out, "=\r\n"...), width
			}
		}
		if text = rest; ended {
			out = append(out, "\r\n"...)
		}
	}
	return out
}

func appendHex(out []byte, sign, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(out, sign, digits[c>>4], digits[c&15])
}

func appendBase64(out []byte, data string) []byte {
	var line [encodedLine / 4 * 3]byte
	out = slices.Grow(out, (len(data)/len(line)+1)*(encodedLine+2))
	for {
		n := copy(line[:], data)
		out = base64.StdEncoding.AppendEncode(out, line[:n])
		if data = data[n:]; data == "" {
			return out
		}
		out = append(out, "\r\n"...)
	}
}
