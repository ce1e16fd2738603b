"""tenon_info --diff over many nodes."""

import json

from installed import CPU_NODE, by_name, settings


def fleet(tenon, count, **options):
    """Snapshots of nodes that differ only as all nodes do."""
    text = tenon.info("--json", **options).stdout
    nodes = [json.loads(text.replace("NODE-NAME", f"n{index:03}")) for index in range(count)]
    for index, it in enumerate(nodes):
        it["node"]["hostname"] = f"n{index:03}"
        it["node"]["addresses"] = [{"interface": name, "address": f"10.0.0.{index}/24"}
                                   for name in ("eth0", f"veth{index}")]
        it["node"]["memory_gib"] = 503 + index % 2
    return nodes


def compare(tenon, nodes, status):
    for index, it in enumerate(nodes):
        tenon.write(f"nodes/{index}.json", json.dumps(it, indent=1 + index % 2, sort_keys=index % 3 == 1))
    return tenon.info("--diff", *(f"nodes/{index}.json" for index in range(len(nodes))), status=status)


def test_what_always_differs_splits_no_group(tenon):
    nodes = fleet(tenon, 12, env=settings(storage_base_spool_dir="/scratch/NODE-NAME/spool"))
    assert compare(tenon, nodes, 0).stdout == "12 nodes are alike: n[000-011]\n"
    assert tenon.info("--diff", "nodes").stdout == "12 nodes are alike: n[000-011]\n"


def test_each_odd_group_is_told_once(tenon):
    nodes = fleet(tenon, 30, env=CPU_NODE)
    kernel = nodes[0]["node"]["kernel"]
    for index in 3, 4, 5, 20:
        nodes[index]["node"]["kernel"] = "4.18.0"
    nodes[0]["node"]["memory_gib"] = 472
    by_name(nodes[9]["parameters"])["io_base_queues"].update(value=77, source="file", origin="/etc/a.conf:1")
    lines = compare(tenon, nodes, 1).stdout.splitlines()
    assert lines[:5] == ["24 nodes are alike: n[001-002,006-008,010-019,021-029]", "4 nodes differ: n[003-005,020]",
                         f"  kernel: {kernel} -> 4.18.0", "1 node differs: n000", "  memory_gib: 503 -> 472"]
    assert lines[5] == "1 node differs: n009" and len(lines) == 7
    assert lines[6].startswith("  parameter io_base_queues: ") and lines[6].endswith("-> 77 (/etc/a.conf:1)")


def test_an_odd_node_is_compared_with_the_group_most_like_it(tenon):
    nodes = fleet(tenon, 10, env=CPU_NODE)
    for it in nodes[6:]:
        it["node"].update(kernel="4.18.0", memory_gib=1007)
    by_name(nodes[9]["parameters"])["io_base_queues"].update(value=77, source="file", origin="/etc/a.conf:1")
    *_, heading, only = compare(tenon, nodes, 1).stdout.splitlines()
    assert heading == "1 node differs from n006: n009" and "io_base_queues" in only


def test_a_text_that_no_two_nodes_share_is_left_out_aloud(tenon):
    nodes = fleet(tenon, 3, env=settings(transport_base_job="a"))
    for index, it in enumerate(nodes):
        by_name(it["parameters"])["transport_base_job"]["value"] = f"job-{index}"
    assert compare(tenon, nodes, 0).stdout.endswith("no two nodes agree on them: transport_base_job\n")


def test_a_node_that_gave_no_snapshot_is_named_and_the_others_are_compared(tenon):
    nodes = fleet(tenon, 4)
    compare(tenon, nodes, 0)
    tenon.write("nodes/2.json", "")
    done = tenon.info("--diff", "nodes", status=1)
    assert done.stdout == "3 nodes are alike: n[000-001,003]\n" and "nodes/2.json" in done.stderr
