"""The keywords of a subschema, with the differences between drafts taken out."""

from typing import Any

from wirevet.compat.sources import Subschema
from wirevet.contracts.schema.dialects import modernised

_FIRST_DRAFT = {
    **dict.fromkeys(["const", "contains", "propertyNames"], 6),
    **dict.fromkeys(["if", "then", "else"], 7),
    **dict.fromkeys(["dependentRequired", "dependentSchemas", "minContains", "maxContains"], 2019),
    **dict.fromkeys(["unevaluatedProperties", "unevaluatedItems", "$recursiveRef"], 2019),
    **dict.fromkeys(["prefixItems", "$dynamicRef"], 2020),
    **dict.fromkeys(["contentMediaType", "contentEncoding"], 6),
}
_LAST_DRAFT = {"$recursiveRef": 2019, "contentMediaType": 7, "contentEncoding": 7}
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def keywords(place: Subschema) -> dict[str, Any]:
    """The keywords that apply, in their 2020-12 form, with all dependencies in `dependencies`."""
    if not isinstance(place.schema, dict):
        return {}
    draft = place.draft
    if draft <= 7 and "$ref" in place.schema:
        return {"$ref": place.schema["$ref"]}
    found = {
        name: value
        for name, value in place.schema.items()
        if _FIRST_DRAFT.get(name, 4) <= draft <= _LAST_DRAFT.get(name, 2020)
    }
    return modernised(found)
