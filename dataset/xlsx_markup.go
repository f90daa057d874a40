package dataset

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// excelize streams a sheet's values, but tells a cell's type and formula only with the whole sheet in
// memory. So those come from the sheet's own XML, which is read alongside.

// A cellMarkup is what a sheet says about one cell's value.
type cellMarkup struct {
	column               int    // from 0
	valueType            string // the attribute t; empty for a number
	style                int
	hasFormula, hasValue bool // it has the element f, and v or is
}

// A sheetMarkup walks the rows of a sheet.
type sheetMarkup struct {
	io.Closer
	decoder *xml.Decoder
	row     int // that cells belong to, from 1
	cells   []cellMarkup
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// openPart ignores case, as the names of a workbook's parts do.
func openPart(archive *zip.Reader, name string) (io.ReadCloser, error) {
	for _, file := range archive.File {
		if strings.EqualFold(strings.ReplaceAll(file.Name, `\`, "/"), name) {
			return file.Open()
		}
	}
	return nil, fmt.Errorf("the part %s is missing", name)
}

// relatedPart follows a link from one part of a workbook, or from its root if that is "".
func relatedPart(archive *zip.Reader, from string, wanted func(relationship) bool) (name string, err error) {
	folder, base := path.Split(from)
	part, err := openPart(archive, folder+"_rels/"+base+".rels")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, part.Close()) }()
	var links struct{ Relationship []relationship }
	if err := xml.NewDecoder(part).Decode(&links); err != nil {
		return "", err
	}
	for _, link := range links.Relationship {
		if !wanted(link) {
			continue
		}
		target, absolute := strings.CutPrefix(strings.ReplaceAll(link.Target, `\`, "/"), "/")
		if absolute {
			folder = ""
		}
		return path.Join(folder, target), nil
	}
	return "", errors.New("a link between its parts is missing")
}

func (w *workbook) openMarkup(sheet string) (*sheetMarkup, error) {
	var id string
	for _, listed := range w.WorkBook.Sheets.Sheet {
		if listed.Name == sheet {
			id = listed.ID
		}
	}
	root, err := relatedPart(w.archive, "", func(link relationship) bool { return strings.HasSuffix(link.Type, "/officeDocument") })
	if err != nil {
		return nil, err
	}
	name, err := relatedPart(w.archive, root, func(link relationship) bool { return link.ID == id })
	if err != nil {
		return nil, err
	}
	part, err := openPart(w.archive, name)
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(part)
	decoder.CharsetReader = w.CharsetReader
	return &sheetMarkup{Closer: part, decoder: decoder}, nil
}

// cellsOf gives the cells of a row, which is no earlier than the last that was asked for.
func (m *sheetMarkup) cellsOf(row int) ([]cellMarkup, error) {
	for m.row < row {
		if err := m.readRow(); err != nil {
			return nil, err
		}
	}
	if m.row > row {
		return nil, nil
	}
	return m.cells, nil
}

func (m *sheetMarkup) readRow() error {
	m.cells = m.cells[:0]
	for {
		token, err := m.decoder.RawToken()
		if err != nil {
			return err
		}
		switch element := token.(type) {
		case xml.StartElement:
			if err := m.begin(element); err != nil {
				return err
			}
		case xml.EndElement:
			if element.Name.Local == "row" {
				return nil
			}
		}
	}
}

// begin takes in an element. A row or a cell without an address follows the one before.
func (m *sheetMarkup) begin(element xml.StartElement) error {
	last := len(m.cells) - 1
	switch name := element.Name.Local; {
	case name == "row":
		number, _ := strconv.Atoi(attribute(element, "r"))
		m.row = max(number, m.row+1)
	case name == "c":
		return m.beginCell(element)
	case name == "f" && last >= 0:
		m.cells[last].hasFormula = true
	case (name == "v" || name == "is") && last >= 0:
		m.cells[last].hasValue = true
	}
	return nil
}

func (m *sheetMarkup) beginCell(element xml.StartElement) error {
	cell := cellMarkup{valueType: attribute(element, "t")}
	if len(m.cells) > 0 {
		cell.column = m.cells[len(m.cells)-1].column + 1
	}
	cell.style, _ = strconv.Atoi(attribute(element, "s"))
	address := attribute(element, "r")
	if address != "" {
		column, _, err := excelize.CellNameToCoordinates(address)
		if err != nil {
			return err
		}
		if column <= cell.column {
			return fmt.Errorf("cell %s is out of order", address)
		}
		cell.column = column - 1
	}
	if cell.column >= excelize.MaxColumns {
		return excelize.ErrColumnNumber
	}
	m.cells = append(m.cells, cell)
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
