"""The commands on images that are in a bucket under one of the server's roots."""

import pytest
from click.testing import CliRunner

from narrows import connect
from narrows.cli.main import main
from tests.support.console import field_with_dot


@pytest.mark.parametrize("option", ["--image", "--manifest", "--survey"])
def test_images_in_a_bucket_are_searched_with_their_detections_and_never_copied(option, s3, serve, tmp_path):
    root, blobs, data = s3.url(), s3.url(), field_with_dot(300, 200, 99, 50)
    s3.client.put(s3.key(url := f"{root}/day 1/a.png"), data)
    server = serve("fusion", "--blobs", blobs, "--image-root", root, env=s3.env).address
    (boxes := tmp_path / "boxes.csv").write_text("image,xmin,ymin,xmax,ymax\na.png,90,40,110,60\n")

    def create(url):
        (manifest := tmp_path / "images.csv").write_text(f"image\n{url}\n")
        source = option, url if option == "--image" else str(manifest)
        rest = "--detections", str(boxes), "--player", "ana", "--server", server
        return CliRunner().invoke(main, ["search", "create", *source, *rest])

    assert "not under a root" in create(f"{blobs}/a.png").stderr
    result = create(url)
    assert result.exit_code == 0, result.output
    with connect(server) as client:
        search = client.get_search(result.stdout.strip())
        (scene,) = search.images().scenes.values() if option == "--survey" else [search.space]
        assert client.get_blob(scene.image.digest) == data
        assert search.brief().looks
        client.delete_search(search.id)
    assert (s3.files(blobs), len(s3.files(root))) == ([], 1)
