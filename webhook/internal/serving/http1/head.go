package http1

import (
	"bytes"
	"net/http"
)

// The limits of a head. The bytes include the request line, and the lines do not.
const (
	MaxHeadBytes   = 16 << 10
	MaxHeaderLines = 100
)

var (
	errHeadBytes   = &Error{http.StatusRequestHeaderFieldsTooLarge, "the headers are too long"}
	errHeaderLines = &Error{http.StatusRequestHeaderFieldsTooLarge, "too many headers"}
	errVersion     = &Error{http.StatusHTTPVersionNotSupported, "only HTTP/1.1 and HTTP/1.0 are spoken"}
	errEncoding    = &Error{http.StatusNotImplemented, "the only Transfer-Encoding is chunked"}
	errExpectation = &Error{http.StatusExpectationFailed, "the only expectation is 100-continue"}
	errRequestLine = malformed("malformed request line")
	errHeader      = malformed("malformed header")
	errHost        = malformed("a request needs one valid Host header")
	errLength      = malformed("malformed Content-Length")
	errFraming     = malformed("a request may have one Content-Length or, in HTTP/1.1, one Transfer-Encoding")
	errTrailer     = malformed("trailers are not accepted")
)

// Head is what Stile needs of a request line and its headers. Its strings may be kept.
type Head struct {
	Method string
	Target
	IsHTTP10 bool
	// Length is the body's, or -1 if that comes in chunks.
	Length int64
	// Closes is set if this is the connection's last request.
	Closes bool
	// ExpectsContinue is set if the client may hold the body back until it is asked for it.
	ExpectsContinue bool
	// HasForwardedURI is set by the header X-Forwarded-Uri.
	HasForwardedURI bool
	// AsksForUpgrade is set by that word anywhere in the header Connection, which is how the API server looks for it.
	AsksForUpgrade bool
}

// headParser has what must be remembered from one header to the next.
type headParser struct {
	Head
	hasHost, hasFraming, asksForKeepAlive bool
}

// ReadHead reads up to the body. Its error is an [*Error], or the source's.
func (r *Reader) ReadHead() (Head, error) {
	var p headParser
	left := MaxHeadBytes
	for lines := 0; ; lines++ {
		line, err := r.readLine(left, errHeadBytes)
		if err != nil {
			return Head{}, err
		}
		left -= len(line) + len("\r\n")
		switch {
		case lines == 0:
			err = p.requestLine(line, &r.targets)
		case len(line) == 0:
			r.body = newBody(p.Length)
			return p.finish()
		case lines > MaxHeaderLines:
			err = errHeaderLines
		default:
			err = p.header(line)
		}
		if err != nil {
			return Head{}, err
		}
	}
}

func (p *headParser) requestLine(line []byte, known *targets) error {
	method, rest, _ := bytes.Cut(line, []byte(" "))
	target, version, _ := bytes.Cut(rest, []byte(" "))
	if len(method) == 0 || !tokenBytes.hasAll(method) || !bytes.HasPrefix(version, []byte("HTTP/")) {
		return errRequestLine
	}
	p.IsHTTP10 = string(version) == "HTTP/1.0"
	if !p.IsHTTP10 && string(version) != "HTTP/1.1" {
		return errVersion
	}
	switch string(method) {
	case http.MethodPost:
		p.Method = http.MethodPost
	case http.MethodConnect: // Its target has a grammar of its own.
		return errRequestLine
	default:
		p.Method = string(method)
	}
	var err error
	p.Target, err = known.parse(target)
	return err
}

func (p *headParser) header(line []byte) error {
	name, value, hasColon := bytes.Cut(line, []byte(":"))
	if !hasColon || len(name) == 0 || !tokenBytes.hasAll(name) || !valueBytes.hasAll(value) {
		return errHeader
	}
	value = trimBlanks(value)
	lowerInPlace(name)
	switch string(name) {
	case "host":
		if p.hasHost || !hostBytes.hasAll(value) {
			return errHost
		}
		p.hasHost = true
	case "content-length":
		return p.contentLength(value)
	case "transfer-encoding":
		return p.transferEncoding(value)
	case "trailer":
		return errTrailer
	case "connection":
		p.connection(value)
	case "expect":
		lowerInPlace(value)
		if string(value) != "100-continue" {
			return errExpectation
		}
		p.ExpectsContinue = !p.IsHTTP10
	case "x-forwarded-uri":
		p.HasForwardedURI = true
	}
	return nil
}

func (p *headParser) contentLength(value []byte) error {
	if p.hasFraming {
		return errFraming
	}
	length, ok := parseNumber(value, 10)
	if !ok {
		return errLength
	}
	p.hasFraming, p.Length = true, length
	return nil
}

func (p *headParser) transferEncoding(value []byte) error {
	if p.hasFraming || p.IsHTTP10 {
		return errFraming
	}
	lowerInPlace(value)
	if string(value) != "chunked" {
		return errEncoding
	}
	p.hasFraming, p.Length = true, -1
	return nil
}

func (p *headParser) connection(value []byte) {
	lowerInPlace(value)
	p.AsksForUpgrade = p.AsksForUpgrade || bytes.Contains(value, []byte("upgrade"))
	for option := range bytes.SplitSeq(value, []byte(",")) {
		switch string(trimBlanks(option)) {
		case "close":
			p.Closes = true
		case "keep-alive":
			p.asksForKeepAlive = true
		}
	}
}

func (p *headParser) finish() (Head, error) {
	if !p.hasHost && !p.IsHTTP10 {
		return Head{}, errHost
	}
	p.Closes = p.Closes || (p.IsHTTP10 && !p.asksForKeepAlive)
	return p.Head, nil
}
