"""What a jet recoils against. Nothing outside this folder knows how a tag is found or cut on."""

from ...core.tags import TagName
from .base import Tag
from .dijet import DijetTag
from .photon import PhotonTag
from .z import ZTag

TAGS: dict[TagName, Tag] = {"photon": PhotonTag(), "z": ZTag(), "dijet": DijetTag(), "none": Tag()}
