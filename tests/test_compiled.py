from jetquench.core import compiled


def add_one(number):
    return number + 1


def test_each_kind_of_cpu_has_cache_files_of_its_own(tmp_path, monkeypatch):
    def cache_name(flags, speed):
        (tmp_path / "cpuinfo").write_text(f"cpu MHz\t: {speed}\nflags\t\t: {flags}\n\n")
        monkeypatch.setattr(add_one, "__qualname__", "add_one")
        compiled._cache_digest.cache_clear()
        assert compiled.kernel(add_one)(1) == 2
        return {path.name for path in tmp_path.rglob("*.nbi")}

    monkeypatch.setattr(compiled, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    try:
        assert len(cache_name("avx2", 2000)) == 1
        assert len(cache_name("avx2", 3000)) == 1
        assert len(cache_name("avx2 avx512f", 2000)) == 2
    finally:
        compiled._cache_digest.cache_clear()
