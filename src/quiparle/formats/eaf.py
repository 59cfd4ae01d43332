"""ELAN's annotation format, version 3.0."""

from itertools import count
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from quiparle.formats.tiers import tiers
from quiparle.result import Result

_DOCUMENT = {
    "AUTHOR": "quiparle",
    "DATE": "1970-01-01T00:00:00Z",  # required; fixed, so that one result always gives the same file
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def render(result: Result) -> str:
    root = Element("ANNOTATION_DOCUMENT", _DOCUMENT)
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    order = SubElement(root, "TIME_ORDER")
    numbers = count(1)
    slots = []
    for tier in tiers(result):
        element = SubElement(root, "TIER", LINGUISTIC_TYPE_REF="default-lt", TIER_ID=tier.name)
        if tier.person:
            element.set("PARTICIPANT", tier.person)
        for start, end, text in tier.intervals:
            number = next(numbers)
            first, second = f"ts{2 * number - 1}", f"ts{2 * number}"
            slots += [(start, first), (end, second)]
            attributes = {"ANNOTATION_ID": f"a{number}", "TIME_SLOT_REF1": first, "TIME_SLOT_REF2": second}
            annotation = SubElement(SubElement(element, "ANNOTATION"), "ALIGNABLE_ANNOTATION", attributes)
            SubElement(annotation, "ANNOTATION_VALUE").text = text
    for time, name in sorted(slots, key=lambda slot: slot[0]):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(time))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="default-lt", TIME_ALIGNABLE="true")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
