"""What a jet recoils against. Nothing outside this folder knows how a tag is found or cut on."""

from ...core.tags import TagName
from .base import Tag
from .photon import PhotonTag

TAGS: dict[TagName, Tag] = {"photon": PhotonTag()}
