"""Each origin's model of its templates, and which template a URL has."""

from zlib import crc32

from crawler.cache import Cache
from crawler.model import Source, Visit
from crawler.policy import templates, urls
from crawler.policy.yields import Group, Model, Template, name_of_doubtful
from crawler.store.origins import Origin
from crawler.store.templates import Templates
from crawler.store.urls import Urls

_TEMPLATES_IN_MEMORY = 25_000  # And up to twice that.


class _Models(Cache[int, Model]):
    def weigh(self, value: Model) -> int:
        return 10 + len(value.templates)


class Models:
    """Owns the models that are in memory. Each change to one is written at once, so any may be dropped."""

    def __init__(self, store: Templates, queue: Urls) -> None:
        self._store, self._urls = store, queue
        self._cache = _Models(_TEMPLATES_IN_MEMORY)

    def of(self, origin: Origin) -> Model:
        return self._cache.get(origin.id) or self._cache.put(origin.id, Model(self._store.of_origin(origin.id)))

    def classify(self, origin: Origin, model: Model, visit: Visit) -> Template:
        """A URL's template. It is made if it is new."""
        known = len(model.templates)
        if group := self.special_group(origin, model, visit.target, visit.source):
            template, is_view = model.get(name_of_doubtful(group, visit.target), group), False
        else:
            is_ours = visit.via is not None and not visit.hops and visit.via.startswith(visit.origin + "/")
            via = urls.split(visit.via)[1] if visit.via and is_ours else None
            is_view = via is not None and templates.is_view(visit.target, via)
            name = model.vocabulary.template(templates.pieces(visit.target, via if is_view else None))
            template = model.get(name, Group.LISTED if visit.source is Source.SITEMAP else Group.LINKED)
        template.note_url(is_view=is_view)
        if len(model.templates) > known:
            self._store.save(origin.id, template)
        return template

    def special_group(self, origin: Origin, model: Model, target: str, source: Source) -> Group | None:
        """The group of a URL that is doubtful for how it was found, or for being like one that we have."""
        if source is Source.SITEMAP:
            return None
        if templates.token_keys(target):
            found = self._urls.find(origin.url + templates.stem(target))
            if (found and found.request) or self._store.has_shown(origin.host, stem_mark(origin, target)):
                return Group.WITH_TOKEN
        elif ("?" in target or model.has_copies) and self._store.has_shown(
            origin.host, stem_mark(origin, target)
        ):
            return Group.REORDERED
        return Group.FROM_REPEATS if source is Source.REPEAT else None


def stem_mark(origin: Origin, target: str) -> int:
    return urls.url_key(templates.stem(target)) ^ crc32(origin.url.encode())
